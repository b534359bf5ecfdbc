"""Reads the cluster and the storage for kafka_backup."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._api.topics import list_topics, read_topics
from .._archive.history import read_history
from .._archive.layout import new_run_id
from .._archive.locks import holders
from .._archive.manifest import Backup, TopicBackup
from .._archive.native import NativeArchive
from .._archive.pins import pinned
from .._archive.removal import find_litter, is_sweep_due
from .._engine.session import Session
from .._errors import InputError, StorageError, listed
from .._journal.entries import RESTORE
from .._model.topics import KAFKA_STATE_TOPICS, Topic
from .._plan.guards import Refused
from .._plan.plan import Refusal, offset_map
from .changes import BackUp
from .options import BackupOptions
from .outside_losses import lost_since_last_backup
from .pipeline.draft import FULL, Reuse, make_draft, read_back
from .pipeline.shards import own_shard, read_shards
from .pipeline.source import Source, read_source
from .plan import BackupState, plan_removals


def read_state(session: Session, options: BackupOptions, archive: NativeArchive, *, again: bool = False) -> BackupState:
    """`again` is for follow, which has read it all a moment ago."""
    by_id_alone = not options.present and options.backup_id is not None
    cluster_id = "" if by_id_alone else session.cluster.id
    state = BackupState(archive.storage.location, read_history(archive), session.now_ms, cluster_id)
    if options.present:
        reuse = Reuse(just_checked=True) if again else Reuse(options.full, session.progress if options.verify else None)
        state = _with_backup(session, options, archive, state, reuse)
    elif by_id_alone:
        _check_removal(session, options, archive, state)
    if options.present and not options.keep.is_set:
        return state
    state = replace(state, being_restored=_being_restored(session, archive))
    if removals := plan_removals(options, state)[0]:
        removed = archive.listing({each.backup_id: state.history.manifests[each.backup_id] for each in removals})
        return replace(state, records={each.backup_id: sum(t.records for t in each.topics) for each in removed.backups})
    if not options.present or (not again and is_sweep_due(archive, len(state.history.backups))):
        return replace(state, litter=find_litter(archive, state.history, (), holders(archive.storage)))
    return state


def _being_restored(session: Session, archive: NativeArchive) -> frozenset[str]:
    """The journal also tells of a restore that had no right to write to the storage."""
    entries = session.journal.entries(RESTORE, skip_damaged=True).values() if session.connected else ()
    jobs = [entry.body for entry in entries if entry.body.get("stage") in ("writing", "written")]
    live = list_topics(session.cluster, [str(job.get("topic")) for job in jobs]).topics if jobs else {}
    unfinished = (job for job in jobs if job.get("topic") in live and live[job["topic"]].id == job.get("topic_id"))
    return frozenset({*pinned(archive.storage).values(), *(str(job.get("backup_id")) for job in unfinished)})


def _check_removal(session: Session, options: BackupOptions, archive: NativeArchive, state: BackupState) -> None:
    """Removing one backup needs no cluster, so `cluster_id` is held against the cluster that it was taken from."""
    expected = session.expected_cluster_id
    for backup in state.history.backups:
        if backup.backup_id == options.backup_id and expected and backup.cluster_id != expected:
            reason = f"backup {backup.backup_id} is of cluster {backup.cluster_id}, but cluster_id is {expected}"
            raise Refused([Refusal("cluster", None, reason)])
    if archive.storage.stat(f"{options.backup_id}/manifest.json"):
        raise InputError(f"Backup {options.backup_id} was written by another tool. Remove it with that tool")


def _with_backup(
    session: Session, options: BackupOptions, archive: NativeArchive, state: BackupState, reuse: Reuse
) -> BackupState:
    approved = None
    backup_id = options.backup_id
    if session.approved:
        approved = {entry["topic"]: entry for entry in session.approved.entries if entry["action"] == BackUp.action}
        if not approved and backup_id is None:
            return state
        # One plan names one backup, so that applying it twice is no change.
        backup_id = (
            backup_id or "plan-" + hashlib.sha256(json.dumps(approved, sort_keys=True).encode()).hexdigest()[:16]
        )
    if backup_id and (finished := archive.load_manifest(backup_id)):
        _check_finished(session, options, finished)
        if options.verify:
            _verify_finished(session, options, archive, finished)
        return replace(state, backup_id=backup_id, finished=finished)
    if approved == {} and options.shard.total == 1:
        return state
    topics, state = _chosen_topics(session, options, state, approved)
    source = _read_source(session, topics, approved)
    if options.follow:
        state = replace(
            state, lost=lost_since_last_backup(archive, state.history, session.cluster.id, options.selection, source)
        )
    if not topics:
        return state
    state = replace(state, backup_id=backup_id or new_run_id() + FULL * reuse.full, whole=source.topics)
    if backup_id and options.shard.total > 1:
        parts = read_shards(archive, backup_id, options.shard.total, source.topics)
        others = set(range(1, options.shard.total + 1)) - {options.shard.number} - parts.keys()
        state = replace(state, own_shard=parts.get(options.shard.number), missing_shards=tuple(sorted(others)))
        if state.own_shard:
            return state
        source = source._replace(topics=own_shard(source.topics, options.shard))
    draft = make_draft(session.cluster, archive, state.history, source, reuse)
    session.warnings += draft.warnings
    if draft.same_as and backup_id is None and (finished := archive.load_manifest(draft.same_as)):
        return replace(state, backup_id=draft.same_as, finished=finished, up_to_date=True)
    return replace(state, draft=draft)


def _check_finished(session: Session, options: BackupOptions, finished: Backup) -> None:
    """Leaving it alone must not pass for a backup of something else."""
    names = [topic.name for topic in finished.topics]
    lacking = [name for name in options.selection.wanted_names if name not in names]
    if finished.cluster_id != session.cluster.id:
        problem = f"is of cluster {finished.cluster_id}"
    elif lacking or not options.selection.choose(names):
        problem = f"does not hold {listed(lacking or options.selection.patterns)}"
    else:
        return
    raise InputError(f"Backup {finished.backup_id} is finished and never changes, and {problem}. Use another backup_id")


def _verify_finished(session: Session, options: BackupOptions, archive: NativeArchive, finished: Backup) -> None:
    segments = [
        segment for topic in archive.opened(own_shard(finished.topics, options.shard)) for segment in topic.segments()
    ]
    if problems := read_back(archive, segments, session.progress):
        raise StorageError(
            f"Backup {finished.backup_id} is finished, but damaged. {listed(problems.values(), '; ')}. "
            "Take a new one with verify: true and another backup_id"
        )


def _chosen_topics(
    session: Session, options: BackupOptions, state: BackupState, approved: Mapping[str, Any] | None
) -> tuple[dict[str, Topic], BackupState]:
    cluster, selection = session.cluster, options.selection
    visible = list_topics(cluster, None, rights=True).topics if selection.patterns else {}
    topics = read_topics(cluster, selection.wanted_names, rights=True)
    missing = tuple(name for name in selection.wanted_names if name not in topics)
    topics = dict(sorted((topics | {name: visible[name] for name in selection.choose(visible)}).items()))
    passed_over = set(selection.passes_over(visible)) - {*topics, *KAFKA_STATE_TOPICS, session.settings.journal_topic}
    if approved:
        if gone := sorted(approved.keys() - topics.keys()):
            raise Refused([Refusal("drift", name, f"{name} is no longer among the task's topics") for name in gone])
        if extra := sorted(topics.keys() - approved.keys()):
            session.warn(f"Not in approved_plan, and so not backed up: {listed(extra)}")
        topics = {name: topic for name, topic in topics.items() if name in approved}
    if not topics and not missing and not (options.follow and state.history.backups):
        raise InputError(
            f"No topic that the caller may see matches {listed(options.selection.patterns) or 'the task'}, so there is "
            "nothing to back up. Check pattern and exclude"
        )
    return topics, replace(state, missing_topics=missing, passed_over=tuple(sorted(passed_over)))


def _read_source(session: Session, topics: Mapping[str, Topic], approved: Mapping[str, Any] | None) -> Source:
    source = read_source(session.journal, topics.values())
    if not approved:
        return source
    ends = {name: offset_map(entry["end_offsets"]) for name, entry in approved.items()}
    return source._replace(topics=tuple(_up_to(topic, ends[topic.name]) for topic in source.topics))


def _up_to(topic: TopicBackup, ends: Mapping[int, int]) -> TopicBackup:
    partitions = []
    for each in topic.partitions:
        end = max(each.start_offset, min(each.end_offset, ends.get(each.partition, 0)))
        open_transaction = end == each.end_offset
        partitions.append(
            replace(each, end_offset=end, high_watermark=each.high_watermark if open_transaction else end)
        )
    return replace(topic, partitions=tuple(partitions))
