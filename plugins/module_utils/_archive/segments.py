"""A segment's stored bytes: their checksum, their compression, and reading them back."""

from __future__ import annotations

import threading
from types import ModuleType

from .._batches.batches import BatchError, Buffer, crc32c_function, walk
from .._errors import MissingLibraryError, StorageError
from .._storage.storage import DamagedFileError, NotFoundError, Storage
from .manifest import Segment

ENCODINGS = ("none", "zstd")
# A segment is one Fetch reply: a few MiB, or one batch when that is larger. Brokers take 100 MiB at most by default.
MAX_SEGMENT_BYTES = 128 << 20
_ZSTD_LEVEL = 1
_per_thread = threading.local()


class DamagedSegmentError(StorageError):
    """Missing, cut or altered, as opposed to out of reach."""


def checksum(data: Buffer) -> str:
    return f"{crc32c_function()(data):08x}"


def zstd_frame(data: Buffer, *, with_checksum: bool = False) -> bytes:
    if with_checksum:
        return bytes(_zstandard().ZstdCompressor(write_checksum=True).compress(data))
    if not hasattr(_per_thread, "compressor"):
        _per_thread.compressor = _zstandard().ZstdCompressor(level=_ZSTD_LEVEL)
    frame: bytes = _per_thread.compressor.compress(data)
    return frame


def read_segment(storage: Storage, segment: Segment) -> memoryview:
    """The segment's batches, once all its bytes have passed the checksum, less any wholly below its start."""
    try:
        stored = storage.read(segment.key, segment.position, segment.size)
    except NotFoundError:
        raise damaged(storage, segment, "is missing") from None
    except DamagedFileError as error:
        raise DamagedSegmentError(str(error)) from None
    if len(stored) != segment.size:
        raise damaged(storage, segment, f"is cut short: {len(stored)} of {segment.size} bytes")
    if checksum(stored) != segment.checksum:
        raise damaged(storage, segment, "is damaged: it fails its checksum")
    try:
        data = memoryview(unzstd(stored, segment.raw_size) if segment.encoding == "zstd" else stored)
        for batch in walk(data):
            if batch.next_offset > segment.start_offset:
                return data[batch.position :]
    except BatchError as error:
        raise damaged(storage, segment, f"is damaged: {error}") from None
    raise damaged(storage, segment, "is damaged: it lacks the offsets that its manifest lists")


def check_batches(storage: Storage, segment: Segment, data: Buffer) -> None:
    """Hold a segment's batches against their own CRCs and against what the manifest says of them."""
    reached, records, doubt = -1, 0, 0
    try:
        for batch in walk(data, check_crc=True):
            if batch.base_offset < reached:
                raise BatchError(f"the batch at offset {batch.base_offset} is out of order")
            doubt = max(doubt, segment.start_offset - batch.base_offset)
            reached, records = batch.next_offset, records + batch.records
    except BatchError as error:
        raise damaged(storage, segment, f"is damaged: {error}") from None
    if reached > segment.end_offset or not records - doubt <= segment.records <= records:
        raise damaged(storage, segment, "is damaged: it does not hold the records that its manifest lists")


def damaged(storage: Storage, segment: Segment, problem: str) -> DamagedSegmentError:
    offsets = f"offsets {segment.start_offset} to {segment.end_offset - 1}"
    return DamagedSegmentError(f"The segment {storage.describe(segment.key)} ({offsets}) {problem}")


def unzstd(stored: Buffer, raw_size: int | None = None) -> bytes:
    zstandard = _zstandard()
    try:
        # The library allocates what the frame declares, so that must be the manifest's bounded figure.
        declared = zstandard.frame_content_size(stored)
        if raw_size is None and not 0 <= declared <= MAX_SEGMENT_BYTES:
            raise BatchError(f"it unpacks to more than the limit of {MAX_SEGMENT_BYTES >> 20} MiB")
        if raw_size not in (None, declared):
            raise BatchError(f"it does not unpack to the {raw_size} bytes that its manifest lists")
        data: bytes = zstandard.ZstdDecompressor().decompress(stored, allow_extra_data=False)
    except zstandard.ZstdError as error:
        raise BatchError(str(error)) from None
    return data


def unzstd_frames(stored: Buffer) -> bytes:
    """Several segments that lie side by side in a file."""
    zstandard = _zstandard()
    try:
        return bytes(zstandard.ZstdDecompressor().stream_reader(stored, read_across_frames=True).read())
    except zstandard.ZstdError as error:
        raise BatchError(str(error)) from None


def _zstandard() -> ModuleType:
    try:
        import zstandard
    except ImportError:
        raise MissingLibraryError("zstandard", "to read and write backups") from None
    return zstandard
