"""This collection's own backups in a storage."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from .._batches.batches import Buffer
from .._errors import InputError
from .._storage.storage import NotFoundError, StoredFile
from . import manifest_json
from .archive import Archive, Listing
from .manifest import Backup, BackupSummary, Segment
from .segments import read_segment

LATEST = "latest"
BACKUPS, SEGMENTS, UNFINISHED, LOCKS = FOLDERS = ("backups", "segments", "unfinished", "locks")
RUN_PATTERN = r"\d{8}T\d{6}Z-[0-9a-f]{8}"
_SUFFIX = ".manifest.json"
_BACKUP_ID = re.compile(r"[0-9A-Za-z][\w.:+=@-]{0,127}", re.ASCII)
_FIRST_READ = 64 << 10
_LISTERS = 8


def checked_backup_id(backup_id: str) -> str:
    """An id that a backup may be written under."""
    if backup_id.lower() == LATEST:
        raise InputError("backup_id cannot be 'latest' here: that word chooses a backup to read. Give the id itself")
    if not _BACKUP_ID.fullmatch(backup_id):
        raise InputError(
            f"backup_id {backup_id!r:.200} must be 1 to 128 letters, digits and . _ - : + = @, "
            "starting with a letter or digit"
        )
    return backup_id


def new_run_id() -> str:
    """Names one run's files, and its backup unless the task names that."""
    return f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{os.urandom(4).hex()}"


def manifest_key(backup_id: str) -> str:
    return f"{BACKUPS}/{backup_id}{_SUFFIX}"


class NativeArchive(Archive):
    def listing(self) -> Listing:
        entries = {
            backup_id: entry
            for entry in self.storage.entries(BACKUPS)
            if _BACKUP_ID.fullmatch(backup_id := entry.key.removeprefix(f"{BACKUPS}/").removesuffix(_SUFFIX))
            and entry.key.endswith(_SUFFIX)
        }
        with ThreadPoolExecutor(1 if self.storage.is_folder else _LISTERS) as pool:
            found = dict(zip(entries, pool.map(self._summary, entries, entries.values()), strict=True))
        summaries = [summary for summary in found.values() if isinstance(summary, BackupSummary)]
        return Listing(
            backups=tuple(sorted(summaries, key=lambda summary: (summary.created_at, summary.backup_id))),
            unreadable={backup_id: problem for backup_id, problem in sorted(found.items()) if isinstance(problem, str)},
        )

    def load(self, backup_id: str) -> Backup | None:
        if not _BACKUP_ID.fullmatch(backup_id):
            return None
        key = manifest_key(backup_id)
        try:
            data = self.storage.read_all(key, manifest_json.MAX_MANIFEST_BYTES)
        except NotFoundError:
            return None
        return replace(manifest_json.decode(data, self.storage.describe(key)), backup_id=backup_id)

    def read(self, segment: Segment) -> Iterator[Buffer]:
        yield read_segment(self.storage, segment)

    def publish(self, backup: Backup) -> bool:
        """Write the manifest, which makes the backup exist. False if one of that id was there first."""
        return self.storage.create(manifest_key(backup.backup_id), manifest_json.encode(backup))

    def _summary(self, backup_id: str, entry: StoredFile) -> BackupSummary | str | None:
        """The summary, or what is wrong with it, or None if the backup has just been removed."""
        where = self.storage.describe(entry.key)
        if entry.size > manifest_json.MAX_MANIFEST_BYTES:
            return f"{where} has {entry.size} bytes, over the limit of {manifest_json.MAX_MANIFEST_BYTES >> 20} MiB"
        try:
            start = self.storage.read(entry.key, 0, min(entry.size, _FIRST_READ))
            needed = min(manifest_json.summary_end(start, where), entry.size)
            if needed > len(start):
                start = self.storage.read(entry.key, 0, needed)
            # The file's name is the id, so that a manifest copied under another name is another backup.
            return replace(manifest_json.decode_summary(start, where), backup_id=backup_id)
        except NotFoundError:
            return None
        except manifest_json.ManifestError as error:
            return str(error)
