"""An OSO segment file: checked whole, then unpacked a piece at a time."""

from __future__ import annotations

import hashlib
import struct
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from types import SimpleNamespace

from ..._batches.batches import Buffer
from ..._batches.codecs import BEST_LZ4_RATIO
from ..._errors import MissingLibraryError, StorageError
from ..._storage.storage import Storage
from ..manifest import Segment
from .fields import Malformed
from .manifest import SegmentFacts

PIECE = 1 << 20
HELD_WHOLE = 8 << 20
_HEAD = struct.Struct("<4sBB2xQqq")
_TAIL = struct.Struct("<I4s")
_MAGIC, _END_MAGIC = b"KBAK", b"BKAE"
_CODECS = ("none", "zstd", "lz4")

ReadAt = Callable[[int, int], Buffer]


def record_bytes(storage: Storage, segment: Segment, facts: SegmentFacts) -> Iterator[Buffer]:
    """The records, in pieces that end anywhere. Nothing is yielded until the file has passed its checksums."""
    size = segment.size
    with ExitStack() as stack:
        read = _rereadable(storage, segment, stack)
        crc = _checked(read, segment)
        head = bytes(read(0, _HEAD.size))
        if not head.startswith(_MAGIC):
            from .json_segment import MAX_JSON_BYTES, as_record_bytes

            if size > MAX_JSON_BYTES:
                raise Malformed(f"it is not in OSO's binary format, and JSON has a limit of {MAX_JSON_BYTES:,} bytes")
            yield as_record_bytes(b"".join(_unpacked(read, 0, size, segment.encoding, MAX_JSON_BYTES)), segment)
            return
        if size < _HEAD.size + _TAIL.size or bytes(read(size - _TAIL.size, _TAIL.size)) != _TAIL.pack(crc, _END_MAGIC):
            raise Malformed("it fails its checksum")
        _magic, version, codec, *extent = _HEAD.unpack(head)
        if version != 1 or codec >= len(_CODECS):
            raise Malformed(f"it has version {version} and codec {codec}, which this release cannot read")
        if extent != [segment.records, facts.first_offset, segment.end_offset - 1]:
            raise Malformed("it does not hold the records that its manifest lists")
        yield from _unpacked(read, _HEAD.size, size - _TAIL.size, _CODECS[codec], facts.most_bytes)


def _rereadable(storage: Storage, segment: Segment, stack: ExitStack) -> ReadAt:
    """A small file is held, and a large one in object storage is downloaded once, into a temporary file."""
    fetch = partial(storage.read, segment.key)
    if segment.size <= HELD_WHOLE:
        whole = fetch(0, max(segment.size, 1))
        return lambda position, size: whole[position : position + size]
    if storage.is_folder:
        return fetch
    try:
        file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        for position in range(0, segment.size, HELD_WHOLE):
            if file.tell() == position:
                file.write(fetch(position, min(HELD_WHOLE, segment.size - position)))
        file.flush()
    except OSError as error:
        raise StorageError(
            f"Cannot keep a segment in {tempfile.gettempdir()}: {error.strerror}. Set TMPDIR to a folder with room"
        ) from None

    def read(position: int, size: int) -> bytes:
        file.seek(position)
        return file.read(size)

    return read


def _pieces(read: ReadAt, start: int, end: int) -> Iterator[Buffer]:
    for position in range(start, end, PIECE):
        wanted = min(PIECE, end - position)
        piece = read(position, wanted)
        if len(piece) < wanted:
            raise Malformed(f"it is cut short, at {position + len(piece)} bytes")
        yield piece


def _checked(read: ReadAt, segment: Segment) -> int:
    """Holds the file against the manifest's SHA-256, and returns the CRC of all but its tail."""
    crc, digest, covered = 0, hashlib.sha256(), max(segment.size - _TAIL.size, 0)
    for piece in _pieces(read, 0, covered):
        crc = zlib.crc32(piece, crc)
        if segment.checksum:
            digest.update(piece)
    digest.update(b"".join(_pieces(read, covered, segment.size)))
    if segment.checksum not in ("", digest.hexdigest()):
        raise Malformed("it fails its checksum")
    return crc


def _unpacked(read: ReadAt, start: int, end: int, codec: str, limit: int) -> Iterator[Buffer]:
    pieces = _pieces(read, start, end)
    if codec == "zstd":
        pieces = _unzstd(pieces)
    elif codec == "lz4":
        pieces = _unlz4(read(start, end - start), limit)
    total = 0
    for piece in pieces:
        total += len(piece)
        if total > limit:
            raise _beyond(limit)
        yield piece


def _beyond(limit: int) -> Malformed:
    return Malformed(f"it unpacks to more than the {limit:,} bytes that it may have")


def _unzstd(pieces: Iterator[Buffer]) -> Iterator[Buffer]:
    try:
        import zstandard
    except ImportError:
        raise MissingLibraryError("zstandard", "to read OSO's archives") from None
    stored = chain(map(bytes, pieces), iter(bytes, None))
    source = SimpleNamespace(read=lambda size: next(stored))
    try:
        yield from zstandard.ZstdDecompressor().read_to_iter(source, PIECE, PIECE)
    except zstandard.ZstdError as error:
        raise Malformed(str(error)) from None


def _unlz4(stored: Buffer, limit: int) -> Iterator[Buffer]:
    """One block, which can only be unpacked whole."""
    try:
        import lz4.block
    except ImportError:
        raise MissingLibraryError("lz4", "to read OSO's archives") from None
    limit = min(limit, BEST_LZ4_RATIO * len(stored))
    if int.from_bytes(stored[:4], "little") > limit:
        raise _beyond(limit)
    try:
        whole = memoryview(lz4.block.decompress(stored))
    except (lz4.block.LZ4BlockError, ValueError) as error:
        raise Malformed(str(error)) from None
    del stored
    for position in range(0, len(whole), PIECE):
        yield whole[position : position + PIECE]
