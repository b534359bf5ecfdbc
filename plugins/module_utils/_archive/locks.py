"""Keeps the removal of files away from running backups, on storage that has no locks of its own.

Each side writes its own lock file and then lists the others', so of two that start together one sees the other.
"""

from __future__ import annotations

import os
import re
import socket
import threading
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from .._errors import StorageError
from .._storage.storage import DeniedError, Storage
from .layout import LOCKS, RUN_PATTERN, new_run_id

BACKUP, REMOVAL = "backup", "removal"
STALE_SECONDS = 60.0
_RENEW_SECONDS = 10.0
_POLL_SECONDS = 0.25
_RELEASED = ".released"
_NAME = re.compile(rf"{LOCKS}/({RUN_PATTERN})\.({BACKUP}|{REMOVAL})\.([0-9a-f]{{8}})\.(\d{{1,9}})")


class Holder(NamedTuple):
    key: str
    run: str
    kind: str
    alive: bool


def holders(storage: Storage, own_key: str | None = None) -> list[Holder]:
    """The others' locks. Their age is told by our own lock's time where we have one, so clocks need not agree."""
    entries = list(storage.entries(LOCKS))
    now = next((entry.modified for entry in entries if entry.key == own_key), time.time())
    released = {entry.key.removesuffix(_RELEASED) for entry in entries if entry.key.endswith(_RELEASED)}
    found = []
    for entry in entries:
        if entry.key != own_key and entry.key not in released and (name := _NAME.fullmatch(entry.key)):
            ended = name[3] == _machine() and not _is_running(int(name[4]))
            found.append(Holder(entry.key, name[1], name[2], not ended and now - entry.modified < STALE_SECONDS))
    return found


class Lock:
    """A context manager. Backups run side by side; a removal runs alone among removals, and backups wait for it."""

    def __init__(self, storage: Storage, kind: str) -> None:
        self.run = new_run_id()
        self._storage = storage
        self._kind = kind
        self._key = f"{LOCKS}/{self.run}.{kind}.{_machine()}.{os.getpid()}"
        self._released = threading.Event()
        self._writing = threading.Lock()
        self._renewed = time.time()
        self._lapsed = False

    def __enter__(self) -> Self:
        try:
            self.wait_for_removals()
        except BaseException:
            self.__exit__()
            raise
        threading.Thread(target=self._keep_alive, daemon=True).start()
        return self

    def __exit__(self, *failure: object) -> None:
        self._released.set()
        # A lock left behind goes stale by itself, and failing here would hide why the task ended.
        with self._writing, suppress(StorageError):
            try:
                self._storage.delete([self._key])
            except DeniedError:
                # Or the next task would wait a minute for it.
                self._storage.touch(self._key + _RELEASED)

    @property
    def lapsed(self) -> bool:
        """Whether others may, at some time, have taken this run for dead."""
        return self._lapsed or time.time() - self._renewed > STALE_SECONDS / 2

    def others(self) -> list[Holder]:
        return holders(self._storage, self._key)

    def wait_for_removals(self) -> None:
        while True:
            self._renew()
            others = self.others()
            self._remove(other.key for other in others if not other.alive)
            if not any(other.alive and other.kind == REMOVAL for other in others):
                return
            if self._kind == REMOVAL:
                # Two removals would otherwise wait for each other.
                self._remove([self._key])
            time.sleep(_POLL_SECONDS * (1 + os.urandom(1)[0] / 128))

    def _remove(self, keys: Iterable[str]) -> None:
        with suppress(DeniedError):
            self._storage.delete(keys)

    def _renew(self) -> None:
        with self._writing:
            if not self._released.is_set():
                started = time.time()
                self._storage.touch(self._key)
                self._lapsed, self._renewed = self.lapsed, started

    def _keep_alive(self) -> None:
        while not self._released.wait(_RENEW_SECONDS):
            with suppress(StorageError):
                self._renew()


def _machine() -> str:
    """Names the space in which our process id means something: containers share a host name, but not this."""
    try:
        space = Path("/proc/sys/kernel/random/boot_id").read_text() + str(Path("/proc/self/ns/pid").readlink())
    except OSError:
        space = ""
    return f"{zlib.crc32((socket.gethostname() + space).encode()):08x}"


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True
