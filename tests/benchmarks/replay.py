"""Grow topics quickly, by sending the batches that a real producer wrote to them again and again."""

from __future__ import annotations

import struct
from itertools import cycle

from crc32c import crc32c

from tests.localkafka import wire
from tests.localkafka.ports import LOOPBACK
from tests.support.waiting import eventually

from .topics import PATIENCE

# Base timestamp, max timestamp, producer id, producer epoch, base sequence, record count.
_STAMPS, _STAMPS_AT = struct.Struct(">qqqhii"), 27
_CRC_AT, _CRC_FROM = 17, 21
# Produce v3 with no client id, no transaction and no acknowledgement, for one topic.
_REQUEST = struct.pack(">hhihhhii", 0, 3, 0, -1, -1, 0, 60_000, 1)


def replay(topics, name, log_bytes, records):
    """Until the topic has both so many bytes and so many records. Timestamps go on rising."""
    logs = {int(file.parent.name.rpartition("-")[2]): _later_copies(file.read_bytes()) for file in topics.files([name])}
    size, count = topics.size([name]), topics.count([name])
    head = _REQUEST + struct.pack(f">h{len(name)}si", len(name), name.encode(), len(logs))
    with wire.connect((LOOPBACK, topics.cluster.port())) as connection:
        connection.settimeout(PATIENCE)
        while size < log_bytes or count < records:
            parts = [head]
            for partition, batches in logs.items():
                batch, held = next(batches)
                parts += (struct.pack(">ii", partition, len(batch)), batch)
                size, count = size + len(batch), count + held
            request = b"".join(parts)
            connection.sendall(len(request).to_bytes(4) + request)
        eventually(lambda: topics.count([name]) == count, timeout=PATIENCE)


def _later_copies(log):
    batches, position = [], 0
    while position < len(log):
        end = position + 12 + int.from_bytes(log[position + 8 : position + 12])
        batches.append(bytearray(bytes(8) + log[position + 8 : end]))
        position = end
    now = _STAMPS.unpack_from(batches[-1], _STAMPS_AT)[1]
    for batch in cycle(batches):
        first, last, *_producer, count = _STAMPS.unpack_from(batch, _STAMPS_AT)
        start, now = now + 1, now + 1 + last - first
        _STAMPS.pack_into(batch, _STAMPS_AT, start, now, -1, -1, -1, count)
        batch[_CRC_AT:_CRC_FROM] = crc32c(memoryview(batch)[_CRC_FROM:]).to_bytes(4)
        yield batch, count
