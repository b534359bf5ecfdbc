"""Where the catalog recognises other tools' archives."""

from __future__ import annotations

from typing import NamedTuple

from .._storage.storage import Storage
from .archive import Archive
from .layout import FOLDERS


class HeaderRules(NamedTuple):
    """What an OSO restore.yaml may ask for, beyond taking off the headers that the backup added."""

    strip_all: bool = False
    add_origin: bool = False


def foreign_archives(storage: Storage, headers: HeaderRules) -> list[Archive]:
    """A reader for each other tool whose backups `storage` may hold."""
    folders = storage.folders()
    if set(folders) <= set(FOLDERS):
        return []
    from .oso.archive import OsoArchive

    return [OsoArchive(storage, folders, strip_all=headers.strip_all, add_origin=headers.add_origin)]
