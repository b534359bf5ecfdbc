"""kafka_backup: its read, plan, validation and apply."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from .._archive.locks import BACKUP, Lock
from .._archive.manifest import Backup, TopicBackup
from .._archive.native import NativeArchive
from .._archive.removal import remove_backups
from .._archive.unfinished import shard_key, write_part
from .._engine.resource import Resource
from .._engine.session import Session
from .._engine.storage import parse_storage
from .._errors import StorageError, raise_all
from .._options.params import Params
from .._plan.plan import Plan
from .changes import BackUp, Complete, Prune, Remove
from .options import parse_options
from .pipeline.draft import Draft, new_offsets, partitions_of, read_back, without_damage
from .pipeline.publishing import drop_notes, gaps_in, publish, shortfalls
from .pipeline.run import BackupRun
from .pipeline.shards import merged, read_shards
from .plan import BackupState, plan_backup
from .read import read_state


class BackupResource(Resource[BackupState]):
    def __init__(self, session: Session, params: Params) -> None:
        super().__init__(session)
        self._options = parse_options(params)
        self._archive = NativeArchive(parse_storage(params, session.environ).open())
        self._bytes_written = 0
        self._bytes_freed = 0

    def read(self) -> BackupState:
        # Apply moves this on, so that the report tells what is, where check mode tells what would be.
        self._state = read_state(self.session, self._options, self._archive)
        return self._state

    def plan(self, state: BackupState) -> Plan:
        return plan_backup(self._options, state)

    def validate(self, plan: Plan) -> None:
        self._archive.storage.check_writable()

    def apply(self, plan: Plan) -> None:
        if saving := [*plan.of(BackUp), *plan.of(Complete)]:
            with Lock(self._archive.storage, BACKUP) as lock:
                self._save(lock)
            self.session.record(saving)
        removing = [*plan.of(Remove), *plan.of(Prune)]
        if removing or self._options.keep.is_set:
            ids = [change.backup_id for change in plan.of(Remove)]
            litter = remove_backups(self._archive, ids, even_last_copies=self._options.even_last_copies)
            self._bytes_freed = litter.size
            if litter.postponed and ids:
                self.session.warn(f"The removed backups' files stay until the next removal: {litter.postponed}")
            self.session.record(removing)

    def confirm(self, plan: Plan) -> None:
        """A storage shows a write at once."""

    def report(self, state: BackupState, plan: Plan) -> Mapping[str, object]:
        state = self._state
        removed = {"removed": [change.backup_id for change in plan.of(Remove)], "bytes_freed": self._bytes_freed}
        if not self._options.present:
            return {"storage": state.location, **removed}
        held = state.finished or state.own_shard or state.draft
        topics = [topic for topic in (held.topics if held else ()) if self._options.selection.choose([topic.name])]
        self.session.warnings += shortfalls(topics)
        unread = sum(map(new_offsets, topics)) if held is state.draft else 0
        gaps = gaps_in(topics)
        return {
            "storage": state.location,
            "backup_id": state.backup_id,
            "topics": [topic.name for topic in topics],
            "records": sum(topic.records for topic in topics) + unread,
            "bytes_written": self._bytes_written,
            "complete": held is not None and not gaps and not state.missing_shares,
            "gaps": gaps,
            "open_transactions": _open_transactions(topics),
            "missing_shares": list(state.missing_shares),
            **removed,
        }

    def _save(self, lock: Lock) -> None:
        state, shard = self._state, self._options.shard
        backup_id = str(state.backup_id)
        topics = self._store(lock, state.draft) if state.draft else ()
        backup = Backup(backup_id, state.cluster_id, time.time_ns() // 1_000_000, topics)
        if shard.total > 1:
            if state.draft:
                write_part(self._archive.storage, shard_key(backup_id, *shard), backup)
                state = replace(state, own_shard=backup)
            parts = read_shards(self._archive, backup_id, shard.total, state.whole)
            missing = tuple(number for number in range(1, shard.total + 1) if number not in parts)
            state = replace(state, missing_shares=missing)
            backup = replace(backup, topics=merged(parts.values()))
        if not state.missing_shares and publish(self._archive, lock, backup):
            state = replace(state, finished=backup)
        elif finished := self._archive.load(backup_id):
            if {topic.topic_id for topic in state.whole} - {topic.topic_id for topic in finished.topics}:
                raise StorageError(f"Another task has just saved other topics as {backup_id}. Use another backup_id")
            state = replace(state, finished=finished, missing_shares=())
        drop_notes(self._archive, lock, state.finished.topics if state.finished else topics)
        self._state = state

    def _store(self, lock: Lock, draft: Draft) -> tuple[TopicBackup, ...]:
        session = self.session
        # A removal may have run between the plan and our lock.
        shared, _warnings = without_damage(self._archive, draft.topics)
        run = BackupRun(session.cluster, self._archive.storage, lock.run, self._options.tuning, session.progress)
        topics = run.fill(replace(draft, topics=shared), may_read_on=session.approved is None)
        self._bytes_written = run.bytes_written
        if self._options.verify:
            checked = {segment for topic in shared for segment in topic.segments()}
            new = [segment for topic in topics for segment in topic.segments() if segment not in checked]
            raise_all(read_back(self._archive, new, session.progress).values(), StorageError)
        return topics


def _open_transactions(topics: Sequence[TopicBackup]) -> list[dict[str, object]]:
    return [
        {**key.as_result(), "stopped_at": each.end_offset, "offsets_beyond": each.high_watermark - each.end_offset}
        for key, each in partitions_of(topics).items()
        if each.high_watermark > each.end_offset
    ]
