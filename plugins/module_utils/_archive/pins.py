"""Small files by which an unfinished restore, on any cluster, keeps its backups from being removed."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Iterable
from contextlib import suppress

from .._errors import StorageError
from .._storage.storage import Storage
from .layout import RESTORES


def _name(cluster_id: str, topic: str) -> str:
    return hashlib.sha256(f"{cluster_id}/{topic}".encode()).hexdigest()[:16]


def pin(storage: Storage, cluster_id: str, needed: Iterable[tuple[str, str]]) -> None:
    """`needed` has a target topic and a backup id each. Whoever restores may have no right to write."""
    with suppress(StorageError):
        for topic, backup_id in needed:
            storage.touch(f"{RESTORES}/{_name(cluster_id, topic)}.{backup_id}")


def unpin(storage: Storage, cluster_id: str, topics: Collection[str]) -> None:
    names = {f"{RESTORES}/{_name(cluster_id, topic)}" for topic in topics}
    with suppress(StorageError):
        storage.delete([file.key for file in storage.entries(RESTORES) if file.key.partition(".")[0] in names])


def pinned(storage: Storage) -> dict[str, str]:
    """The backup id, by the key of its pin."""
    return {file.key: file.key.partition(".")[2] for file in storage.entries(RESTORES)}
