"""What `follow` does when a topic is deleted, re-created or truncated under it: its last backup becomes an undo."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from .._archive.history import History
from .._archive.manifest import UNDO, Backup, Intent, Origin, TopicBackup
from .._archive.manifest_json import ManifestError
from .._archive.native import NativeArchive
from .._options.selection import Selection
from .._plan.config_classes import SIZE, TIME
from .._units import whole_number
from .pipeline.source import Source

FOUND_BY_FOLLOW = f"{UNDO}-follow-"
_REASON = "Found by follow: something else deleted or truncated these topics"
# Kafka Streams truncates these all the time, once it has read their records.
_TRANSIENT = "-repartition"


def lost_since_last_backup(
    archive: NativeArchive, history: History, cluster_id: str, selection: Selection, source: Source
) -> Backup | None:
    """The undo backup to publish, if there is a new one. It shares all its files with the job's last backup."""
    for outline in reversed(history.backups):
        names = [topic.name for topic in outline.topics]
        if outline.purpose != UNDO and outline.cluster_id == cluster_id and len(selection.choose(names)) == len(names):
            with suppress(ManifestError):
                last = archive.load_manifest(outline.backup_id)
                return last and _undo_of(archive, history, last, source)
    return None


def _undo_of(archive: NativeArchive, history: History, last: Backup, source: Source) -> Backup | None:
    now = {(topic.name, topic.topic_id): topic for topic in source.topics}
    lost = tuple(
        replace(topic, intent=intent)
        for topic in last.topics
        if topic.records and (intent := _loss(archive, topic, now.get((topic.name, topic.topic_id))))
    )
    digest = hashlib.sha256(" ".join([last.backup_id, *(topic.name for topic in lost)]).encode()).hexdigest()
    backup_id = FOUND_BY_FOLLOW + digest[:16]
    if not lost or backup_id in history.manifests:
        return None
    return Backup(backup_id, last.cluster_id, last.created_at - 1, lost, UNDO, origin=Origin(reason=_REASON))


def _loss(archive: NativeArchive, before: TopicBackup, now: TopicBackup | None) -> Intent | None:
    if now is None:
        return Intent("delete", records=before.records)
    starts = {each.partition: each.start_offset for each in now.partitions}
    cut = {
        each.partition: range(each.start_offset, min(starts[each.partition], each.end_offset))
        for each in before.partitions
    }
    offsets = sum(map(len, cut.values()))
    if not offsets or before.name.endswith(_TRANSIENT):
        return None
    limits = {**before.inherited, **before.config}
    retention, size = (whole_number(limits.get(key, "-1")) or 0 for key in (TIME, SIZE))
    if size >= 0:
        # Retention by size takes a segment at a time, so only a sharp drop tells.
        early = 2 * offsets > before.records
    else:
        early = retention < 0 or any(time > now.taken_at - retention for time in _times_within(archive, before, cut))
    return Intent("truncate", {number: starts[number] for number in cut if cut[number]}, offsets) if early else None


def _times_within(archive: NativeArchive, topic: TopicBackup, cut: dict[int, range]) -> Iterator[int]:
    """For each segment that has lost records, a time that one of those had."""
    (opened,) = archive.opened([topic], lambda _name, each, page: page.start_offset < cut[each.partition].stop)
    for each in opened.partitions:
        stop = cut[each.partition].stop
        for segment in (segment for segment in each.segments if segment.start_offset < stop):
            yield (segment.max_timestamp if segment.end_offset <= stop else segment.earliest_timestamp) or 0


def warning_of(undo: Backup) -> str:
    what = {"delete": "was deleted or re-created", "truncate": "was truncated"}
    losses = "; ".join(f"{topic.name} {what[topic.intent.kind]}" for topic in undo.topics[:10] if topic.intent)
    return f"{losses}. What the last backup held is kept as the undo backup {undo.backup_id}"
