"""When a backup was last found to hold all there is. A run with nothing new writes no backup, but says so here."""

from __future__ import annotations

from contextlib import suppress

from .._errors import StorageError
from .._storage.storage import Storage
from .layout import CHECKS


def check_key(backup_id: str) -> str:
    return f"{CHECKS}/{backup_id}"


def note_check(storage: Storage, backup_id: str, time_ms: int) -> None:
    storage.write(check_key(backup_id), b"%d\n" % time_ms, durable=False)


def last_check(storage: Storage, backup_id: str) -> int:
    """0 if there was none."""
    with suppress(StorageError, ValueError):
        return int(bytes(storage.read_all(check_key(backup_id), 1 << 10)))
    return 0
