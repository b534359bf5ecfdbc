"""Removing backups, and then the files that nothing refers to. References go first, so a kill leaves only litter."""

from __future__ import annotations

import re
import time
from collections.abc import Collection
from typing import NamedTuple

from .._errors import StorageError, listed
from .._storage.storage import StoredFile
from .archive import Listing
from .locks import BACKUP, REMOVAL, Holder, Lock
from .manifest_json import ManifestError
from .native import RUN_PATTERN, SEGMENTS, NativeArchive, manifest_key
from .retention import last_copies
from .unfinished import KEPT_SECONDS, read_notes, shards_in

# The storage may be a folder that has other uses, so only what a run of ours could have written is ever litter.
_OUR_FILE = re.compile(rf"{SEGMENTS}/{RUN_PATTERN}/[^/]+")
_FILES_A_STEP = 1000


class Litter(NamedTuple):
    files: tuple[StoredFile, ...] = ()
    postponed: str | None = None  # why it cannot be told now

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)


def find_litter(
    archive: NativeArchive, listing: Listing, removed: Collection[str], others: Collection[Holder]
) -> Litter:
    """The files that nothing would need once `removed` are gone. Writes nothing."""
    if any(other.alive and other.kind == BACKUP for other in others):
        return Litter(postponed="another backup is running")
    if unreadable := [backup_id for backup_id in listing.unreadable if backup_id not in removed]:
        return Litter(postponed=f"the manifest of {listed(unreadable)} is unreadable, and may refer to them")
    needed: set[str] = set()
    for summary in listing.backups:
        try:
            backup = None if summary.backup_id in removed else archive.load(summary.backup_id)
        except ManifestError as error:
            return Litter(postponed=f"a manifest that may refer to them is unreadable. {error}")
        needed.update(segment.key for segment in (backup.segments() if backup else ()))
    abandoned = {key for backup_id in removed for key in shards_in(archive.storage, backup_id).values()}
    notes = []
    for note in read_notes(archive.storage):
        if note.entry.key in abandoned or time.time() - note.entry.modified > KEPT_SECONDS:
            notes.append(note.entry)
        elif note.contents:
            needed.update(segment.key for segment in note.contents.segments())
    files = (file for file in archive.storage.entries(SEGMENTS) if _OUR_FILE.fullmatch(file.key))
    return Litter((*notes, *(file for file in files if file.key not in needed)))


def remove_backups(archive: NativeArchive, backup_ids: Collection[str], *, even_last_copies: bool) -> Litter:
    """Returns the litter that went with them."""
    storage = archive.storage
    with Lock(storage, REMOVAL) as lock:
        listing = archive.listing()
        # Asked again under the lock: two tasks may each have counted on the copy that the other removes.
        if not even_last_copies and (last := last_copies(listing.backups, backup_ids)):
            raise StorageError(f"Nothing was removed: another task removed backups meanwhile, and now {listed(last)}")
        storage.delete(manifest_key(backup_id) for backup_id in backup_ids)
        litter = find_litter(archive, listing, backup_ids, lock.others())
        for first in range(0, len(litter.files), _FILES_A_STEP):
            if lock.lapsed:
                return Litter(litter.files[:first], "this task was held up for so long that its lock lapsed")
            storage.delete(file.key for file in litter.files[first : first + _FILES_A_STEP])
        return litter
