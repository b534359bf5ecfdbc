"""Which backups `keep_last` and `keep_within` let go, and which are a topic's last copy. Pure."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from .._options.selection import Selection
from .manifest import BackupSummary


class Keep(NamedTuple):
    last: int | None = None
    within_ms: int | None = None

    @property
    def is_set(self) -> bool:
        return self.last is not None or self.within_ms is not None


class LastCopy(NamedTuple):
    backup_id: str
    topic: str
    topic_id: str | None

    def __str__(self) -> str:
        return f"backup {self.backup_id} is the last copy of {self.topic} (topic id {self.topic_id})"


def surplus(
    backups: Sequence[BackupSummary], cluster_id: str, selection: Selection, keep: Keep, now_ms: int
) -> list[str]:
    """Of `backups`, oldest first, those that neither rule keeps. The newest of the selection always stays.

    A job rotates only what it could have written: backups of its cluster that hold no topic outside its selection.
    It counts by topic, so that many small backups of one topic never push out the history of the others.
    """
    own = [
        backup
        for backup in backups
        if backup.cluster_id == cluster_id
        and len(selection.choose(topic.name for topic in backup.topics)) == len(backup.topics)
    ]
    # Topics that have left the job count no further, or their last backups could never go.
    routine = [backup for backup in own if backup.purpose == "backup"] or own
    current = {topic.name for backup in routine[-1:] for topic in backup.topics} | set(selection.wanted_names)
    seen: Counter[str] = Counter()
    extra = []
    for backup in reversed(own):
        names = [topic.name for topic in backup.topics if topic.name in current]
        among_last = any(seen[name] < (keep.last or 1) for name in names)
        recent = keep.within_ms is not None and now_ms - backup.created_at <= keep.within_ms
        seen.update(names)
        if not (among_last or recent or backup is own[-1]):
            extra.append(backup.backup_id)
    return extra[::-1]


def last_copies(backups: Sequence[BackupSummary], removed: Collection[str]) -> list[LastCopy]:
    """The topic ids that only `removed` hold, each with the newest of the backups that hold it."""
    gone = set(removed)
    staying = {(b.cluster_id, t.name, t.topic_id) for b in backups if b.backup_id not in gone for t in b.topics}
    newest: dict[object, tuple[int, LastCopy]] = {}
    for backup in backups:
        for topic in backup.topics if backup.backup_id in gone else ():
            identity = (backup.cluster_id, topic.name, topic.topic_id)
            if identity not in staying and (identity not in newest or topic.taken_at >= newest[identity][0]):
                newest[identity] = (topic.taken_at, LastCopy(backup.backup_id, topic.name, topic.topic_id))
    return sorted(copy for _taken_at, copy in newest.values())
