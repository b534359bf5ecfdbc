"""The last steps of a backup: its manifest, and clearing away the notes that it has made useless."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from ..._archive.locks import Lock
from ..._archive.manifest import Backup, TopicBackup
from ..._archive.native import NativeArchive
from ..._archive.unfinished import read_notes, shards_in
from ..._errors import StorageError, listed
from ..._storage.storage import DeniedError
from ..._units import counted
from .draft import partitions_of


def publish(archive: NativeArchive, lock: Lock, backup: Backup) -> bool:
    """False if another run finished a backup of this id first."""
    if lock.lapsed:
        lock.wait_for_removals()
        if not archive.is_whole(backup.segments()):
            raise StorageError("This task was held up for so long that its files were cleared away. Run it again")
    published = archive.publish(backup)
    with suppress(DeniedError):
        archive.storage.delete(shards_in(archive.storage, backup.backup_id).values())
    return published


def drop_notes(archive: NativeArchive, lock: Lock, topics: Sequence[TopicBackup]) -> None:
    """Our own notes, and those of dead runs whose every partition is now saved."""
    running = {other.run for other in lock.others() if other.alive}
    saved = partitions_of(topics).keys()
    useless = [
        note.entry.key
        for note in read_notes(archive.storage)
        if note.run and note.run not in running
        if note.contents is None or partitions_of(note.contents.topics).keys() <= saved
    ]
    with suppress(DeniedError):
        archive.storage.delete(useless)


def gaps_in(topics: Sequence[TopicBackup]) -> list[dict[str, object]]:
    return [
        {**key.as_result(), **gap.as_result()}
        for key, partition in partitions_of(topics).items()
        for gap in partition.gaps
    ]


def shortfalls(topics: Sequence[TopicBackup]) -> list[str]:
    """Warnings of what a backup does not hold."""
    partitions = partitions_of(topics).items()
    gaps = [f"{key} offsets {start} to {end - 1}" for key, each in partitions for start, end in each.gaps]
    stops = [
        f"{key} at offset {each.end_offset}, with {counted(each.high_watermark - each.end_offset, 'offset')} beyond"
        for key, each in partitions
        if each.high_watermark > each.end_offset
    ]
    warnings = [f"The backup has a gap, where Kafka dropped records before they were read: {listed(gaps)}"] * bool(gaps)
    return warnings + [f"An open transaction stopped the backup of {listed(stops, '; ')}"] * bool(stops)
