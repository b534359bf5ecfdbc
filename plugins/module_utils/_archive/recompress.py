"""`compression: zstd`: batch bodies go from their own codec to zstd, and no record is parsed."""

from __future__ import annotations

import struct

from . import codecs
from .batches import CODEC_MASK, CRC_FROM, HEADER_SIZE, OPENED, Committed, seal, walk
from .segments import zstd_frame

# zstd gains little on a small body alone, so such a batch is left plain for the segment's own zstd to cover.
_SMALL_BODY = 128 << 10
_MOST_GROWTH = 5 << 20
_ATTRIBUTES = struct.Struct(">h")


def recompress(found: Committed) -> None:
    """Replace the runs of `found`, and mend the sizes that it reports."""
    if found.uncompressed_bytes == sum(map(len, found.runs)):
        return
    result = bytearray()
    growth = plain = largest = 0
    for run in found.runs:
        for batch in walk(run):
            codec = batch.codec
            original = run[batch.position : batch.end]
            body: codecs.Bytes = original[HEADER_SIZE:]
            if codec not in (codecs.NONE, codecs.ZSTD):
                opened = codecs.decompress(codec, body)
                if len(opened) <= _SMALL_BODY and growth < _MOST_GROWTH:
                    growth += len(opened) - len(body)
                    codec, body = codecs.NONE, opened
                elif len(packed := zstd_frame(opened)) < len(body):
                    codec, body = codecs.ZSTD, packed
            if codec == batch.codec:
                result += original
            else:
                rebuilt = bytearray(original[:HEADER_SIZE])
                _ATTRIBUTES.pack_into(rebuilt, CRC_FROM, batch.attributes & ~CODEC_MASK | (codec or OPENED))
                rebuilt += body
                result += seal(rebuilt)
            largest = max(largest, HEADER_SIZE + len(body))
            if codec == codecs.NONE:
                plain += HEADER_SIZE + len(body)
    found.runs, found.uncompressed_bytes, found.largest_batch = [memoryview(result)], plain, largest
