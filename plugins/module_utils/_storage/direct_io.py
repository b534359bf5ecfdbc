"""Writing large files past the page cache: it is faster, and leaves the cache to whatever else the host runs."""

from __future__ import annotations

import errno
import fcntl
import mmap
import os
import threading
from contextlib import suppress

from .._batches.batches import Buffer

_LEAST_BYTES = 256 << 10
# Memory, position and length must each be a multiple of the disk's block.
_BLOCK = 4096
_STEP = 2 << 20
_per_thread = threading.local()


def write_all(descriptor: int, data: Buffer) -> None:
    """Into an empty file. It still needs its fsync."""
    view = memoryview(data)
    done = _write_directly(descriptor, view) if len(view) >= _LEAST_BYTES and hasattr(os, "O_DIRECT") else 0
    while done < len(view):
        done += os.write(descriptor, view[done:])


def _write_directly(descriptor: int, view: memoryview) -> int:
    """Returns how far it came: to the last whole block, or less where the file system will not have it."""
    flags, aligned = fcntl.fcntl(descriptor, fcntl.F_GETFL), _aligned_buffer()
    done, end = 0, len(view) - len(view) % _BLOCK
    try:
        fcntl.fcntl(descriptor, fcntl.F_SETFL, flags | os.O_DIRECT)
        while done < end:
            size = min(_STEP, end - done)
            aligned[:size] = view[done : done + size]
            done += os.write(descriptor, aligned[:size])
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.EOPNOTSUPP):
            raise
    fcntl.fcntl(descriptor, fcntl.F_SETFL, flags)
    return done


def _aligned_buffer() -> memoryview:
    if not hasattr(_per_thread, "buffer"):
        memory = mmap.mmap(-1, _STEP, mmap.MAP_PRIVATE)
        # One huge page is one piece for the disk to gather, not five hundred.
        with suppress(OSError, AttributeError):
            memory.madvise(mmap.MADV_HUGEPAGE)
        _per_thread.buffer = memoryview(memory)
    buffer: memoryview = _per_thread.buffer
    return buffer
