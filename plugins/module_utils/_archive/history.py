"""The little that keep rules and new backups need to know of every backup, without reading every manifest."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from .._batches.batches import BatchError
from .._errors import StorageError
from .._storage.storage import StoredFile
from .layout import CACHE
from .manifest import BackupSummary
from .native import NativeArchive
from .segments import MAX_SEGMENT_BYTES, unzstd, zstd_frame

_CACHE_FILE = f"{CACHE}/outlines-1.json.zst"
_MOST_UNCACHED = 8


class HeldTopic(NamedTuple):
    name: str
    topic_id: str | None
    has_records: bool


class Outline(NamedTuple):
    backup_id: str
    cluster_id: str | None
    created_at: int
    purpose: str
    topics: frozenset[HeldTopic]
    """Most backups of a job hold the same, so work on these is done once for each distinct set."""

    @classmethod
    def of(cls, summary: BackupSummary) -> Outline:
        topics = frozenset(HeldTopic(topic.name, topic.topic_id, topic.records > 0) for topic in summary.topics)
        return cls(summary.backup_id, summary.cluster_id, summary.created_at, summary.purpose, topics)


class History(NamedTuple):
    backups: tuple[Outline, ...] = ()  # oldest first
    unreadable: Mapping[str, str] = {}  # what is wrong, by backup id
    manifests: Mapping[str, StoredFile] = {}
    uncached: int = 0


def read_history(archive: NativeArchive) -> History:
    """The cache counts only for a manifest that still has the size and the time that it had then."""
    manifests = archive.manifests()
    cached = _read_cache(archive) if len(manifests) >= _MOST_UNCACHED else {}
    known = {name: outline for name, file in manifests.items() if (outline := cached.get((name, *file[1:])))}
    listing = archive.listing({name: file for name, file in manifests.items() if name not in known})
    outlines = sorted(
        [*known.values(), *map(Outline.of, listing.backups)], key=lambda each: (each.created_at, each.backup_id)
    )
    return History(tuple(outlines), listing.unreadable, manifests, len(listing.backups))


def refresh_cache(archive: NativeArchive, history: History) -> None:
    if history.uncached < _MOST_UNCACHED:
        return
    sets = {topics: number for number, topics in enumerate({backup.topics for backup in history.backups})}
    rows = [
        [backup_id, *history.manifests[backup_id][1:], cluster_id, created_at, purpose, sets[topics]]
        for backup_id, cluster_id, created_at, purpose, topics in history.backups
    ]
    content = json.dumps({"topics": [list(topics) for topics in sets], "backups": rows})
    # Without it, later runs are only slower.
    with suppress(StorageError):
        archive.storage.write(_CACHE_FILE, zstd_frame(content.encode(), with_checksum=True), durable=False)


def _read_cache(archive: NativeArchive) -> dict[tuple[object, ...], Outline]:
    with suppress(StorageError, BatchError, ValueError, TypeError, LookupError, RecursionError):
        content = json.loads(unzstd(archive.storage.read_all(_CACHE_FILE, MAX_SEGMENT_BYTES)))
        sets = [frozenset(HeldTopic(*topic) for topic in topics) for topics in content["topics"]]
        return {
            (backup_id, size, modified): Outline(backup_id, cluster_id, int(created_at), purpose, sets[number])
            for backup_id, size, modified, cluster_id, created_at, purpose, number in content["backups"]
        }
    return {}
