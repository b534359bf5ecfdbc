"""Large files go past the page cache where the file system lets them."""

import errno
import fcntl
import os
import random

import pytest
from ansible_collections.failsafe.kafka.plugins.module_utils._errors import StorageError
from ansible_collections.failsafe.kafka.plugins.module_utils._storage.folder import FolderStorage

MIB = 1 << 20
DATA = random.Random(0).randbytes(5 * MIB + 123)
needs_direct = pytest.mark.skipif(not hasattr(os, "O_DIRECT"), reason="this system has no O_DIRECT")


@pytest.mark.parametrize("size", [0, 1, MIB // 4 - 1, MIB // 4, 2 * MIB, 2 * MIB + 4096, len(DATA) - 1])
def test_a_file_of_any_size_is_whole(tmp_path, size):
    FolderStorage(str(tmp_path)).add("a/b", memoryview(DATA)[1 : 1 + size])
    assert (tmp_path / "a/b").read_bytes() == DATA[1 : 1 + size]


def failing_direct_writes(monkeypatch, code, after):
    """Stands for a file system, so it keeps the flag itself: the real one may not take it."""
    write, state = os.write, {"flags": 0, "writes": 0}

    def control(_descriptor, command, flags=0):
        return state["flags"] if command == fcntl.F_GETFL else state.update(flags=flags)

    def failing(descriptor, data):
        state["writes"] += 1
        if state["flags"] & os.O_DIRECT and state["writes"] > after:
            raise OSError(code, os.strerror(code))
        return write(descriptor, data[:MIB])

    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "write", failing)


@needs_direct
@pytest.mark.parametrize("after", [0, 1])
def test_a_file_system_that_refuses_direct_writes_gets_plain_ones(tmp_path, monkeypatch, after):
    failing_direct_writes(monkeypatch, errno.EINVAL, after)
    FolderStorage(str(tmp_path)).add("a", DATA)
    assert (tmp_path / "a").read_bytes() == DATA


@needs_direct
def test_a_full_disk_is_named_and_leaves_no_file(tmp_path, monkeypatch):
    failing_direct_writes(monkeypatch, errno.ENOSPC, 1)
    with pytest.raises(StorageError, match="The disk is full"):
        FolderStorage(str(tmp_path)).add("a", DATA)
    assert list(tmp_path.iterdir()) == []
