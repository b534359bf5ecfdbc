"""OSO's records into Kafka's batches. The loop runs once a record, so it calls as little as it can."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator

from ..._batches import codecs
from ..._batches.batches import Buffer
from ..._batches.records import batch_header, varint
from ..manifest import Segment
from .fields import Malformed
from .headers import added_at_backup, as_asked, kafka_headers, parse_headers, stored_ending

MAX_RECORD_BYTES = 100 << 20
# Under a broker's default limit of 1 MiB, even if nothing compresses.
_BATCH_BYTES = 900_000
_LARGEST_OFFSET_DELTA = 2**31 - 1
_START = struct.Struct("<Iqqi")
_SHORT, _INT = struct.Struct("<H"), struct.Struct("<i")
_MOST_CACHED = 1 << 16
_MOST_CACHED_HEADERS, _LONGEST_CACHED_HEADERS = 256, 512


class _Varints(dict[int, bytes]):
    def __missing__(self, number: int) -> bytes:
        if len(self) >= _MOST_CACHED:
            self.clear()
        encoded = self[number] = varint(number)
        return encoded


_VARINTS = _Varints()


class Converter:
    """For one segment. Batches are compressed with zstd, as those of OSO's own restore are."""

    def __init__(self, segment: Segment, partition: int, *, strip_all: bool, add_origin: bool) -> None:
        self._segment = segment
        self._partition = partition
        self._rules = {"strip_all": strip_all, "add_origin": add_origin}
        self._has_rules = strip_all or add_origin
        self._last_offset = -1
        self._seen = 0
        self._added: int | None = None
        """How many headers the backup added. One run wrote the segment, so its first record tells."""
        self._ending = (b"", b"", b"")
        self._converted: dict[bytes, bytes] = {}
        """Kafka's form of the headers, by the stored bytes that come before those added."""

    def batches(self, pieces: Iterable[Buffer]) -> Iterator[bytes]:
        waiting: list[Buffer] = []
        held = needed = 0
        for piece in pieces:
            waiting.append(piece)
            held += len(piece)
            if held < needed:
                continue
            data, position = b"".join(waiting), 0
            waiting.clear()
            while (needed := _next_size(data, position)) <= len(data) - position:
                try:
                    batch, position = self._batch(data, position)
                except struct.error:
                    raise Malformed("a record is not as long as it says") from None
                if batch:
                    yield batch
            waiting, held = [data[position:]], len(data) - position
        if held or self._seen != self._segment.records or self._last_offset != self._segment.end_offset - 1:
            raise Malformed("it does not hold the records that its manifest lists")

    def _batch(self, data: bytes, position: int) -> tuple[bytes | None, int]:
        """The whole records from `position` on that fit in a batch, and where the next record starts."""
        _length, base_time, base_offset, _key_length = _START.unpack_from(data, position)
        if self._added is None:
            self._learn_ending(data, position)
        if base_offset < self._segment.start_offset:
            return None, self._pass_over(data, position)
        start, length_at, varints, converted = _START.unpack_from, _INT.unpack_from, _VARINTS, self._converted.get
        before_offset, before_time, after_time = self._ending
        ending = struct.Struct(f"<{len(before_offset)}sq{len(before_time)}sq{len(after_time)}s")
        added, ending_size, ends_with, join = ending.pack, ending.size if self._added else 0, data.endswith, b"".join
        convert, last_start = self._usual, len(data) - _START.size
        limit = min(max(position + _BATCH_BYTES, position + _next_size(data, position)), len(data))
        last_offset, most_offset, max_time = self._last_offset, base_offset + _LARGEST_OFFSET_DELTA, base_time
        parts: list[bytes] = []
        while position <= last_start:
            length, time, offset, key_length = start(data, position)
            end = position + 4 + length
            if end > limit or offset > most_offset:
                break
            key_at = position + 24
            key_end = key_at + key_length if key_length > 0 else key_at
            (value_length,) = length_at(data, key_end)
            value_end = key_end + 4 + value_length if value_length > 0 else key_end + 4
            if offset <= last_offset or time < -1 or key_length < -1 or value_length < -1:
                raise Malformed(f"the record at offset {offset} is out of order, or has an impossible time or length")
            own, headers = data[value_end : end - ending_size], None
            if not ending_size or ends_with(added(before_offset, offset, before_time, time, after_time), 0, end):
                headers = converted(own) or convert(own)
            if headers is None:
                headers = self._unusual(data[value_end:end], offset, time)
            record = join(
                (
                    b"\0",
                    varints[time - base_time],
                    varints[offset - base_offset],
                    varints[key_length],
                    data[key_at:key_end],
                    varints[value_length],
                    data[key_end + 4 : value_end],
                    headers,
                )
            )
            parts += (varints[len(record)], record)
            if time > max_time:
                max_time = time
            position, last_offset = end, offset
        self._last_offset, self._seen = last_offset, self._seen + len(parts) // 2
        body = codecs.compress(codecs.ZSTD, join(parts))
        header = batch_header(
            body,
            codec=codecs.ZSTD,
            count=len(parts) // 2,
            base_time=base_time,
            max_time=max_time,
            base_offset=base_offset,
            last_delta=last_offset - base_offset,
        )
        return header + body, position

    def _pass_over(self, data: bytes, position: int) -> int:
        """A record that the segment before this one holds too."""
        length, _time, offset, _key_length = _START.unpack_from(data, position)
        if offset <= self._last_offset:
            raise Malformed(f"the record at offset {offset} is out of order")
        self._last_offset, self._seen = offset, self._seen + 1
        return position + _INT.size + int(length)

    def _learn_ending(self, data: bytes, position: int) -> None:
        length, time, offset, key_length = _START.unpack_from(data, position)
        key_end = position + _START.size + max(key_length, 0)
        value_end = key_end + _INT.size + max(_INT.unpack_from(data, key_end)[0], 0)
        headers = parse_headers(data[value_end : position + _INT.size + length])
        self._added = added_at_backup(headers, offset, time)
        self._ending = stored_ending(headers[-1][1] if self._added == 3 else None)

    def _usual(self, own: bytes) -> bytes | None:
        """Kafka's form of the stored headers that come before those added. None unless they are just that."""
        if self._has_rules or len(own) < _SHORT.size:
            return None
        varints, count = _VARINTS, _SHORT.unpack_from(own)[0] - (self._added or 0)
        parts, position = [varints[count]], _SHORT.size
        try:
            for _index in range(count):
                name_end = position + 2 + (own[position] | own[position + 1] << 8)
                (length,) = _INT.unpack_from(own, name_end)
                if length < -1:
                    return None
                name, position = own[position + 2 : name_end], name_end + 4 + length if length > 0 else name_end + 4
                parts += (varints[len(name)], name, varints[length], own[name_end + 4 : position])
        except (IndexError, struct.error):
            return None
        if count < 0 or position != len(own):
            return None
        result = b"".join(parts)
        if len(self._converted) < _MOST_CACHED_HEADERS and len(own) <= _LONGEST_CACHED_HEADERS:
            self._converted[own] = result
        return result

    def _unusual(self, stored: bytes, offset: int, time: int) -> bytes:
        headers = parse_headers(stored)
        added = added_at_backup(headers, offset, time) if self._added else 0
        return kafka_headers(as_asked(headers[: len(headers) - added], offset, time, self._partition, **self._rules))


def _next_size(data: bytes, position: int) -> int:
    """Of the record at `position`; or, until that can be told, of the smallest."""
    if len(data) - position < _START.size:
        return _START.size
    size = _INT.size + int.from_bytes(data[position : position + _INT.size], "little")
    if size > MAX_RECORD_BYTES:
        raise Malformed(f"it has a record over the limit of {MAX_RECORD_BYTES >> 20} MiB")
    return max(size, _START.size)
