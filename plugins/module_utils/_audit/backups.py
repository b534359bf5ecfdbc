"""What the audit makes of a storage: how fresh each topic's backup is, and which topics have lost what it holds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from .._api.offsets import read_ranges
from .._archive.catalog import SHARP_DROP, Catalog
from .._archive.checks import last_check
from .._archive.manifest import UNDO, BackupSummary, TopicSummary
from .._backup.outside_losses import FOUND_BY_FOLLOW
from .._engine.session import Session
from .._model.topics import NO_LEADER, Topic
from .._options.selection import Selection
from .._storage.storage import Storage
from .._units import counted, show_age, show_time


class Copy(NamedTuple):
    backup: BackupSummary
    topic: TopicSummary

    @property
    def is_for_own_loss(self) -> bool:
        """One of our tasks took it before a loss that it was asked to cause."""
        return self.backup.purpose == UNDO and not self.backup.backup_id.startswith(FOUND_BY_FOLLOW)


class BackupFindings(NamedTuple):
    newest: Mapping[str, dict[str, Any]] = {}
    losses: Sequence[dict[str, Any]] = ()
    topic_names: frozenset[str] = frozenset()
    unreadable: Sequence[str] = ()


def read_backups(
    session: Session, storage: Storage, selection: Selection, topics: Mapping[str, Topic]
) -> BackupFindings:
    listing = Catalog(storage).listing
    copies: defaultdict[str, list[Copy]] = defaultdict(list)
    for backup in listing.backups:
        for saved in backup.topics if backup.cluster_id in (None, session.cluster.id) else ():
            copies[saved.name].append(Copy(backup, saved))
    names, checked = selection.choose(copies), cache(partial(last_check, storage))
    held = _offsets_held(session, [topics[name] for name in names if name in topics])
    newest, losses = {}, []
    for name in names:
        history = sorted(copies[name], key=lambda copy: copy.topic.taken_at)
        topic = topics.get(name)
        # A backup of an earlier topic of the same name holds none of this one's records.
        if own := [copy for copy in history if topic and copy.topic.topic_id in (None, topic.id, topic.identity)]:
            newest[name] = _described(own[-1], checked(own[-1].backup.backup_id), session.now_ms)
        losses += [loss] if (loss := find_loss(history, topic, held.get(name))) else []
    return BackupFindings(newest, losses, frozenset(names), list(listing.unreadable.values()))


def _offsets_held(session: Session, topics: Sequence[Topic]) -> dict[str, int]:
    readable = [topic for topic in topics if all(each.leader != NO_LEADER for each in topic.partitions)]
    ranges = read_ranges(session.cluster, [key for topic in readable for key in topic.topic_partitions])
    return {
        topic.name: sum(ranges[key].end - ranges[key].start for key in topic.topic_partitions) for topic in readable
    }


def _described(copy: Copy, checked_ms: int, now_ms: int) -> dict[str, Any]:
    checked_ms = max(checked_ms, copy.topic.taken_at)
    age = max(now_ms - checked_ms, 0)
    return {
        "backup_id": copy.backup.backup_id,
        "taken": show_time(copy.topic.taken_at),
        "checked": show_time(checked_ms),
        "age": show_age(age),
        "age_seconds": age // 1000,
        "records": copy.topic.records,
        "complete": not copy.topic.missing_offsets,
    }


def find_loss(history: Sequence[Copy], topic: Topic | None, offsets: int | None) -> dict[str, Any] | None:
    """`history` is oldest first. A loss stays a finding until the topic has recovered, or that backup has gone."""
    most_since = offsets or 0
    for copy in reversed(history):
        if copy.is_for_own_loss:
            return None
        same = topic is not None and copy.topic.topic_id in (None, topic.id, topic.identity)
        shrunk = offsets is not None and most_since < copy.topic.records * SHARP_DROP
        if topic is None or shrunk or (not same and copy is history[-1]):
            kind = "vanished" if topic is None else "shrunk" if same else "recreated"
            return {
                "topic": copy.topic.name,
                "kind": kind,
                "backup_id": copy.backup.backup_id,
                "records": copy.topic.records,
            }
        most_since = max(most_since, copy.topic.records)
    return None


def loss_holes(losses: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    words = {"vanished": "has vanished", "recreated": "was deleted and created again", "shrunk": "has shrunk sharply"}
    for loss in losses:
        yield (
            f"{loss['topic']} {words[loss['kind']]}. "
            f"Backup {loss['backup_id']} holds {counted(loss['records'], 'record')} of it"
        )
