"""Where the catalog recognises other tools' archives."""

from __future__ import annotations

from .archive import Archive
from .storage import Storage


def foreign_archives(storage: Storage) -> list[Archive]:
    """A reader for each other tool whose backups `storage` holds."""
    return []
