"""From what the cluster and the storage hold to what kafka_backup will do. Pure."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .._archive.history import HeldTopic, History, Outline
from .._archive.manifest import Backup, TopicBackup
from .._archive.removal import Litter
from .._archive.retention import last_copies, surplus
from .._errors import listed
from .._plan.plan import Change, Plan
from .changes import BackUp, Complete, Prune, Remove
from .options import BackupOptions
from .pipeline.draft import Draft, new_offsets


@dataclass(frozen=True)
class BackupState:
    location: str
    history: History
    now_ms: int
    cluster_id: str = ""
    backup_id: str | None = None
    finished: Backup | None = None  # the backup that the task asks for, if it already exists
    up_to_date: bool = False  # it holds all that the topics do now
    whole: tuple[TopicBackup, ...] = ()  # the chosen topics, with every shard's partitions
    draft: Draft | None = None  # what this host has to store
    own_shard: Backup | None = None  # if it is already in
    missing_shards: tuple[int, ...] = ()  # other hosts'
    missing_topics: tuple[str, ...] = ()
    passed_over: tuple[str, ...] = ()
    lost: Backup | None = None  # for follow: the last backup of topics that have since lost records
    being_restored: frozenset[str] = frozenset()
    records: Mapping[str, int] = field(default_factory=dict)  # of the backups to be removed
    litter: Litter = Litter()  # noqa: RUF009

    @property
    def publishes(self) -> bool:
        return bool(self.whole) and self.finished is None and not self.missing_shards


def plan_backup(options: BackupOptions, state: BackupState) -> Plan:
    changes: list[Change] = []
    if state.draft:
        whole = {topic.name: topic for topic in state.whole}
        changes += [BackUp(topic.name, topic.topic_id, topic, whole[topic.name]) for topic in state.draft.topics]
    elif state.publishes and state.backup_id:
        changes.append(Complete(state.backup_id))
    removals, warnings = plan_removals(options, state)
    changes += removals
    if state.litter.files and not removals:
        changes.append(Prune(state.location, len(state.litter.files)))
    if state.passed_over:
        warnings.append(
            f"The pattern passes over {listed(state.passed_over)}, "
            "since only one that starts with _ matches such names. "
            "Name them in topics to back them up, or in exclude to end this warning"
        )
    return Plan(changes, warnings)


def plan_removals(options: BackupOptions, state: BackupState) -> tuple[list[Remove], list[str]]:
    backups = list(state.history.backups)
    if state.publishes and state.backup_id:
        backups.append(Outline(state.backup_id, state.cluster_id, state.now_ms, "backup", _to_be_held(state)))
    if not options.keep.is_set:
        named = [] if options.present or options.backup_id is None else [options.backup_id]
        unreadable = [Remove(backup_id, None) for backup_id in named if backup_id in state.history.unreadable]
        return unreadable + _removals(state, backups, named), []
    extra = surplus(backups, state.cluster_id, options.selection, options.keep, state.now_ms)
    extra = [backup_id for backup_id in extra if backup_id != state.backup_id]
    # Refusing would fail a nightly job for ever after one topic is deleted.
    warnings = []
    if needed := [] if "in_use" in options.allow else sorted(state.being_restored.intersection(extra)):
        warnings.append(
            f"Kept past its time: an unfinished restore needs backup {listed(needed)}. Finish or abandon that restore; "
            "or, to remove the backup anyway, set allow: [in_use]"
        )
        extra = [backup_id for backup_id in extra if backup_id not in needed]
    if spared := [] if "last_copy" in options.allow else last_copies(backups, extra):
        warnings.append(f"Kept past its time: {listed(spared, '; ')}. To remove it, set allow: [last_copy]")
    spared_ids = {copy.backup_id for copy in spared}
    return _removals(state, backups, [backup_id for backup_id in extra if backup_id not in spared_ids]), warnings


def _to_be_held(state: BackupState) -> frozenset[HeldTopic]:
    """A topic's offsets may all prove to be markers. The removal asks again, once the backup is there."""
    return frozenset(HeldTopic(topic.name, topic.topic_id, new_offsets(topic) > 0) for topic in state.whole)


def _removals(state: BackupState, backups: Sequence[Outline], backup_ids: Sequence[str]) -> list[Remove]:
    last, chosen = last_copies(backups, backup_ids), set(backup_ids)
    return [
        Remove(
            backup.backup_id,
            backup,
            state.records.get(backup.backup_id, 0),
            [copy for copy in last if copy.backup_id == backup.backup_id],
            backup.backup_id in state.being_restored,
        )
        for backup in backups
        if backup.backup_id in chosen
    ]
