"""A record's headers, from OSO's layout into Kafka's, and the headers that OSO adds."""

from __future__ import annotations

import struct

from ..._batches.records import varint
from .fields import Malformed

Header = tuple[bytes, "bytes | None"]

_OFFSET, _TIME = b"x-original-offset", b"x-original-timestamp"
_CLUSTER, _PARTITION = b"x-source-cluster", b"x-source-partition"
_SHORT, _INT, _LONG = struct.Struct("<H"), struct.Struct("<i"), struct.Struct("<q")


def parse_headers(data: bytes) -> list[Header]:
    """`data` starts with the count. Raises struct.error where it ends early."""
    headers: list[Header] = []
    position = _SHORT.size
    for _index in range(_SHORT.unpack_from(data)[0]):
        name_at = position + _SHORT.size
        name_end = name_at + _SHORT.unpack_from(data, position)[0]
        (length,) = _INT.unpack_from(data, name_end)
        if length < -1:
            raise Malformed("a header has a negative length")
        position = name_end + _INT.size + max(length, 0)
        headers.append((data[name_at:name_end], None if length < 0 else data[name_end + _INT.size : position]))
    if position != len(data):
        raise Malformed("a record is not as long as it says")
    return headers


def kafka_headers(headers: list[Header]) -> bytes:
    parts = [varint(len(headers))]
    for name, value in headers:
        parts += (varint(len(name)), name, b"\x01" if value is None else varint(len(value)) + value)
    return b"".join(parts)


def _origin(offset: int, timestamp: int) -> list[Header]:
    return [(_OFFSET, _LONG.pack(offset)), (_TIME, _LONG.pack(timestamp))]


def added_at_backup(headers: list[Header], offset: int, timestamp: int) -> int:
    """How many of the last headers the backup added. An earlier restore's do not name this very record, or end so."""
    origin = _origin(offset, timestamp)
    if headers[-2:] == origin:
        return 2
    return 3 if headers[-3:-1] == origin and headers[-1][0] == _CLUSTER else 0


def as_asked(
    headers: list[Header], offset: int, timestamp: int, partition: int, *, strip_all: bool, add_origin: bool
) -> list[Header]:
    """What restore.yaml's strip_offset_headers and include_original_offset_header make of them."""
    if strip_all:
        headers = [header for header in headers if header[0] not in (_OFFSET, _TIME, _CLUSTER, _PARTITION)]
    return [*headers, *_origin(offset, timestamp), (_PARTITION, _INT.pack(partition))] if add_origin else headers


def stored_ending(cluster: bytes | None) -> tuple[bytes, bytes, bytes]:
    """The added headers as they are stored: the bytes before the offset, before the time, and after it."""

    def lead(name: bytes, length: int) -> bytes:
        return _SHORT.pack(len(name)) + name + _INT.pack(length)

    last = b"" if cluster is None else lead(_CLUSTER, len(cluster)) + cluster
    return lead(_OFFSET, _LONG.size), lead(_TIME, _LONG.size), last
