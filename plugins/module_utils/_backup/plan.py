"""From what the cluster and the storage hold to what kafka_backup will do. Pure."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .._archive.archive import Listing
from .._archive.manifest import Backup, BackupSummary, TopicBackup
from .._archive.removal import Litter
from .._archive.retention import last_copies, surplus
from .._errors import listed
from .._plan.plan import Change, Plan
from .changes import BackUp, Complete, Prune, Remove
from .options import BackupOptions
from .pipeline.draft import Draft


@dataclass(frozen=True)
class BackupState:
    location: str
    listing: Listing
    now_ms: int
    cluster_id: str = ""
    backup_id: str | None = None
    finished: Backup | None = None  # the backup that the task asks for, if it already exists
    whole: tuple[TopicBackup, ...] = ()  # the chosen topics, with every share's partitions
    draft: Draft | None = None  # what this host has to store
    own_shard: Backup | None = None  # if it is already in
    missing_shares: tuple[int, ...] = ()  # other hosts'
    litter: Litter = Litter()  # noqa: RUF009

    @property
    def publishes(self) -> bool:
        return bool(self.whole) and self.finished is None and not self.missing_shares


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
    return Plan(changes, warnings)


def plan_removals(options: BackupOptions, state: BackupState) -> tuple[list[Remove], list[str]]:
    backups = list(state.listing.backups)
    if state.publishes and state.backup_id:
        backups.append(Backup(state.backup_id, state.cluster_id, state.now_ms, state.whole).summary())
    if not options.keep.is_set:
        named = [] if options.present or options.backup_id is None else [options.backup_id]
        unreadable = [Remove(backup_id, None) for backup_id in named if backup_id in state.listing.unreadable]
        return unreadable + _removals(backups, named), []
    extra = surplus(backups, state.cluster_id, options.selection, options.keep, state.now_ms)
    extra = [backup_id for backup_id in extra if backup_id != state.backup_id]
    spared = [] if options.even_last_copies else last_copies(backups, extra)
    spared_ids = {copy.backup_id for copy in spared}
    # Refusing would fail a nightly job for ever after one topic is deleted.
    warnings = [f"Kept past its time: {listed(spared, '; ')}. To remove it, set allow: [last_copy]"] if spared else []
    return _removals(backups, [backup_id for backup_id in extra if backup_id not in spared_ids]), warnings


def _removals(backups: Sequence[BackupSummary], backup_ids: Sequence[str]) -> list[Remove]:
    last, chosen = last_copies(backups, backup_ids), set(backup_ids)
    return [
        Remove(backup.backup_id, backup, [copy for copy in last if copy.backup_id == backup.backup_id])
        for backup in backups
        if backup.backup_id in chosen
    ]
