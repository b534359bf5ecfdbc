"""kafka_restore: its read, plan, validation and apply."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from .._archive.catalog import Catalog
from .._engine.resource import Resource
from .._engine.session import Session
from .._errors import ClusterError, InputError, TaskError, listed, raise_all
from .._model.topics import TopicPartition
from .._options.params import Params
from .._plan.plan import Plan
from .abandon import AbandonResource
from .changes import Restore
from .jobs import FINISHED, Job, Request
from .options import parse_options
from .pipeline.scan import PartitionScan, check_every_byte
from .pipeline.verify import require_second_client
from .plan import plan_restores
from .read import read_state
from .run import RestoreRun
from .state import RestoreState
from .validate import validate_restores

_READS_BESIDE_OTHER_SHARDS = 3


def with_config_file(session: Session, params: Params) -> Params:
    if params["config_file"] is None:
        return params
    from .oso import config

    return config.with_config_file(session, params)


def restore_resource(session: Session, params: Params) -> Resource[Any]:
    if params["abandon"]:
        return AbandonResource(session, params)
    return RestoreResource(session, params)


class RestoreResource(Resource[RestoreState]):
    def __init__(self, session: Session, params: Params) -> None:
        super().__init__(session)
        self._started = time.monotonic()
        self._options = parse_options(params, session)
        self._catalog = Catalog(self._options.storage.open(), self._options.header_rules)
        self._run: RestoreRun | None = None
        if self._options.verify_fully:
            require_second_client(session.settings)

    def read(self) -> RestoreState:
        # Another share may delete or create a topic in the middle of our reading it.
        for _attempt in range(_READS_BESIDE_OTHER_SHARDS - 1 if self._options.shard.total > 1 else 0):
            with suppress(ClusterError):
                return read_state(self.session, self._options, self._catalog)
        return read_state(self.session, self._options, self._catalog)

    def plan(self, state: RestoreState) -> Plan:
        return plan_restores(self._options, state, self.session.settings.journal_topic)

    def validate(self, plan: Plan) -> None:
        changes = plan.of(Restore)
        self._require_steady_choice(changes)
        validate_restores(self.session, changes, racing=self._options.shard.total > 1)
        if _touches_records(changes):
            check_every_byte(_scans(changes), self.session.progress)

    def _require_steady_choice(self, changes: Sequence[Restore]) -> None:
        """Until the journal pins it, `latest` would come to mean the undo backup of what is being replaced."""
        backup_to, storage = self._options.backup_to, self._catalog.storage
        ids = {change.target.request.backup_id for change in changes if change.delete and change.target.request.latest}
        if not ids or backup_to is None or self.session.approved:
            return
        if backup_to.open_as_stored().location == storage.location:
            raise InputError(
                "backup_to is the storage being restored from, so after a kill backup_id: latest would mean the undo "
                f"backup. Name the backup (now {listed(sorted(ids))}), pass an approved_plan, or use another backup_to"
            )

    def check(self, plan: Plan) -> None:
        """Apply checks each segment as it sends it, so only the dry run must read them for that."""
        changes = plan.of(Restore)
        if not _touches_records(changes):
            own = {key: each for key, each in _scans(changes).items() if self._options.shard.owns(*key)}
            check_every_byte(own, self.session.progress)

    def apply(self, plan: Plan) -> None:

        changes = plan.of(Restore)
        run = self._run = RestoreRun(self.session, self._options, changes)
        try:
            run.carry_out()
            self.session.record(changes)
            raise_all((_flawed(job) for job in run.jobs.values() if job.flaws), ClusterError)
        except TaskError as error:
            created = run.created | {name for name, job in run.jobs.items() if job.created}
            error.details.update(created=sorted(created), records_restored=run.records_written)
            raise
        finally:
            unfinished = [name for name, job in run.jobs.items() if job.stage != FINISHED]
            if unfinished and not run.left_to_other_shards:
                self.session.warn(
                    f"The restore of {listed(unfinished)} is unfinished. Its retention and compaction stay off until "
                    "this task is run again and goes on from there, or is run with abandon: true"
                )

    def confirm(self, plan: Plan) -> None:
        """Each step has waited for its own effect, since the next rests on it."""

    def report(self, state: RestoreState, plan: Plan) -> Mapping[str, object]:
        run, changes = self._run, plan.of(Restore)
        self.session.warnings += [_flawed(job) for job in state.finished if job.flaws]
        jobs = {job.topic: job for job in state.finished} | {t.name: t.job for t in state.targets if t.job}
        jobs |= run.jobs if run else {}
        topics = {
            change.topic: _entry(change.topic, change.target.request, change.target.records, change.makes_topic)
            for change in changes
        }
        topics |= {name: _entry(name, job.request, job.records, job.created) for name, job in jobs.items()}
        remaining = sum(change.remaining for change in changes)
        outstanding = sum(target.remaining(key) for target in state.targets for key in target.scans)
        return {
            "records_restored": run.records_written if run else remaining,
            "records_verified": run.records_verified if run else 0,
            "restore_seconds": round(time.monotonic() - self._started - run.verify_seconds, 1) if run else 0.0,
            "verify_seconds": round(run.verify_seconds, 1) if run else 0.0,
            "complete": all(job.stage == FINISHED for job in jobs.values()) if run else remaining == outstanding,
            "topics": [topics[name] for name in sorted(topics)],
            "created": sorted(name for name, entry in topics.items() if entry["created"]),
        }


def _scans(changes: Sequence[Restore]) -> dict[TopicPartition, PartitionScan]:
    return {key: scan for change in changes for key, scan in change.target.scans.items()}


def _touches_records(changes: Sequence[Restore]) -> bool:
    """Whether a backup that proved damaged half-way would have cost, or been mixed with, records that are there."""
    return any(change.into in ("replaced", "occupied") for change in changes)


def _entry(name: str, request: Request, records: int, created: bool) -> dict[str, object]:
    return {
        "name": name,
        "source": request.source,
        "backup_id": request.backup_id,
        "records": records,
        "created": created,
    }


def _flawed(job: Job) -> str:
    return (
        f"{job.topic} is restored, but not exactly once: {listed(job.flaws, '; ')}. A request reached the broker after "
        "it had forgotten its producer. For an exact copy, delete the topic and restore it again"
    )
