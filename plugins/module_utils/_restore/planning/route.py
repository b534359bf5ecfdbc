"""What to do with a topic. Pure. The package's docstring has the table."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

from ..._errors import Problem, WayOn, listed
from ..._model.topics import TopicPartition
from ..._units import counted
from ..journal.jobs import ABANDONED, FINISHED, WRITING, Job
from ..options import APPEND, MERGE, NEW, ORIGINAL, REPLACE, RestoreOptions
from .topic_facts import TopicFacts


@dataclass(frozen=True)
class Finished:
    job: Job


@dataclass(frozen=True)
class Intact:
    pass


@dataclass(frozen=True)
class Create:
    pass


@dataclass(frozen=True)
class Fill:
    pass


@dataclass(frozen=True)
class Append:
    pass


@dataclass(frozen=True)
class Replace:
    because: str | None = None
    """Why the topic is made anew though the task does not ask for that. It then holds nothing but our own records."""


@dataclass(frozen=True)
class Merge:
    pass


@dataclass(frozen=True)
class Resume:
    job: Job


@dataclass(frozen=True)
class Conflict:
    problem: Problem


Work: TypeAlias = Create | Fill | Append | Replace | Merge | Resume
Route: TypeAlias = Finished | Intact | Work | Conflict

TO_MERGE = WayOn("To rebuild it with the backup's records and then its own", set={"on_conflict": MERGE})
TO_COPY = WayOn("To restore beside it", give=["rename_prefix"])
_TO_REPLACE = WayOn("To delete it first, with all that it holds", set={"on_conflict": REPLACE})
_TO_ABANDON = WayOn("To give the unfinished restore up and keep the topic as it is", set={"abandon": True})


def choose_route(options: RestoreOptions, facts: TopicFacts) -> Route:
    count = len(facts.chosen.topic.partitions)
    if beyond := [number for number in facts.partitions if number >= count]:
        source = facts.request.source
        return _conflict(
            f"partition_ids: {source} has no partition {listed(beyond)} in the backup; its last is {count - 1}"
        )
    route = _route(options, facts)
    if isinstance(route, Create | Replace | Merge) and not options.create_topics:
        cause = f"{facts.name} would have to be created, and create_topics is false"
        return _conflict(cause, WayOn("To create it", set={"create_topics": True}))
    return (_why_not_replaced(options, facts) or route) if isinstance(route, Replace) else route


def _route(options: RestoreOptions, facts: TopicFacts) -> Route:
    if obstacle := _obstacle(facts):
        if options.on_conflict == REPLACE:
            return Replace() if facts.topic else Create()
        return _conflict(f"Cannot restore into {facts.name}: {obstacle.cause}", *obstacle.ways_on, _TO_REPLACE)
    if facts.topic is None:
        return Create()
    if facts.job:
        return _after_mismatch(options, facts) if facts.mismatch else Resume(facts.job)
    if done := facts.finished:
        unwanted_records = options.on_conflict == REPLACE and done.has_other_records
        unwanted_records = unwanted_records or (facts.skipped.of_live.records > 0)
        if done.same_backup and not done.lacks_records and not unwanted_records:
            return Finished(done.job)
    if facts.occupied:
        return _into_occupied(options, facts)
    if _has_wrong_shape(options, facts):
        if options.on_conflict == REPLACE and not facts.records:
            return Replace()
        if facts.auto_created and options.create_topics and not facts.same_log:
            return Replace("it was auto-created in another shape than the backup's, and never written to")
    return Fill()


def _obstacle(facts: TopicFacts) -> Problem | None:
    """Unfinished work that this task cannot continue."""
    if merge := facts.other_merge:
        again = {"backup_id": merge.backup_id, "on_conflict": MERGE}
        finish = WayOn("To finish that merge", set=again, leave_out=["undo"])
        if merge.skip:
            finish = finish._replace(text="To finish that merge, with the skip_records that it had")
        elif facts.request.skip:
            finish = finish._replace(leave_out=["undo", "skip_records"])
        return Problem(
            f"a merge of backup {merge.backup_id} into it is unfinished, and the records that it had are in "
            f"{merge.whereabouts}",
            [finish, _TO_ABANDON],
        )
    if any(job.stage == ABANDONED for job in facts.jobs):
        return Problem("a run that abandoned its restore was cut short", [_TO_ABANDON])
    for other in (job for job in facts.jobs if job is not facts.job and job.stage != FINISHED):
        if other.request == facts.request:
            cause = f"backup {other.request.backup_id} has changed since this restore began, so it cannot be continued"
            return Problem(cause, [_TO_ABANDON])
        again_way = WayOn("Run that again to finish it")
        return Problem(f"another restore into it is unfinished ({other.request})", [again_way, _TO_ABANDON])
    if facts.job and facts.job.flaws and not facts.mismatch:
        return Problem(f"it does not hold what this restore planned ({listed(facts.job.flaws, '; ')})", [_TO_ABANDON])
    starts = {TopicPartition(facts.name, number): span.start for number, span in facts.spans.items()}
    if facts.job and facts.job.stage == WRITING and facts.job.lost_records(starts) and not facts.mismatch:
        cause = "records were deleted from it while this restore was unfinished, so it cannot be continued"
        return Problem(cause, [_TO_ABANDON])
    return None


def _after_mismatch(options: RestoreOptions, facts: TopicFacts) -> Route:
    alone = facts.mismatch and not facts.mismatch.foreign_records
    if alone and not facts.request.partitions:
        return Replace("an earlier run cannot be continued, and it holds nothing but that run's records")
    if options.on_conflict == REPLACE:
        return Replace()
    if options.may_merge(facts.request.source) and facts.topic and facts.topic.id:
        return Merge()
    if alone:
        cause = "an earlier run cannot be continued, and with partition_ids a restore does not start over by itself"
    else:
        cause = (
            "another producer wrote to it during this restore, so the records cannot get their original offsets. "
            "Stop the producer first"
        )
    return _conflict(
        f"Cannot restore into {facts.name}: {cause}", *_if_mergeable(options, facts), _TO_REPLACE, _TO_ABANDON
    )


def _into_occupied(options: RestoreOptions, facts: TopicFacts) -> Route:
    name, backup_id = facts.name, facts.request.backup_id
    if options.on_conflict == REPLACE:
        return Replace()
    if options.may_merge(facts.request.source):
        return _merge(facts)
    if facts.finished and facts.existing_records:
        if facts.finished.same_backup:
            cause = f"{name} was restored from backup {backup_id}, but no longer holds each of its records once"
            return _conflict(cause, *_if_mergeable(options, facts), TO_COPY, _TO_REPLACE)
        return _conflict(
            f"{name} was restored from backup {facts.finished.job.request.backup_id}, and backup {backup_id} now holds "
            "other records. Appending them all would double those records",
            *_if_mergeable(options, facts),
            WayOn("To add only the newer ones", set={"on_conflict": APPEND}, give=["from_time"]),
            _TO_REPLACE,
        )
    if options.on_conflict == APPEND and facts.request.offsets == NEW:
        return Append()
    renumbered = {"offsets": NEW, "on_conflict": APPEND} if facts.existing_records else {"offsets": NEW}
    if not facts.existing_records:
        cause = f"{name} is empty, but its log is past the first offset"
    else:
        shape = f"{counted(facts.existing_records, 'record')} in {counted(len(facts.spans), 'partition')}"
        cause = f"{name} already holds {shape}"
    if facts.request.offsets == ORIGINAL:
        cause += ", so the restored records cannot get their original offsets in it"
    to_append = WayOn("To write the backup's records at its end", set=renumbered)
    return _conflict(cause, *_if_mergeable(options, facts), TO_COPY, to_append, _TO_REPLACE)


def _merge(facts: TopicFacts) -> Route:
    name, overlap = facts.name, facts.overlap
    if overlap is None:
        cause = f"This cluster has no topic ids, so a merge cannot tell {name} from the topic that was backed up"
        return _conflict(cause, TO_COPY)
    if overlap.at_other_offsets:
        return _conflict(
            f"{name} holds records of backup {facts.request.backup_id} at other offsets than the backup, or has given "
            "their offsets to other records, so a merge would double them or disorder them",
            TO_COPY,
            _TO_REPLACE,
        )
    if overlap.has_every_record:
        return Intact()
    if overlap.is_older:
        ways_on = [TO_COPY, _TO_REPLACE]
        if not any(overlap.same_until):
            ways_on.insert(1, WayOn("To write them behind it", set={"on_conflict": APPEND, "offsets": NEW}))
        cause = (
            f"{name} holds older records at the offsets of backup {facts.request.backup_id}, and those keep their place"
        )
        return _conflict(cause, *ways_on)
    return Merge()


def _if_mergeable(options: RestoreOptions, facts: TopicFacts) -> list[WayOn]:
    if facts.mismatch:
        return [TO_MERGE] if facts.topic and facts.topic.id and not options.narrowed_by else []
    return [] if isinstance(_merge(facts), Conflict) else [TO_MERGE]


def _has_wrong_shape(options: RestoreOptions, facts: TopicFacts) -> bool:
    """Too few partitions are no obstacle, since more can be added."""
    factor = options.replicas_for((facts.merged or facts.chosen.topic).replication_factor)
    other_replicas = facts.topic is not None and factor not in (None, facts.topic.replication_factor)
    return other_replicas or len(facts.spans) > len(facts.chosen.topic.partitions)


def _why_not_replaced(options: RestoreOptions, facts: TopicFacts) -> Conflict | None:
    name = facts.name
    if options.shard.total > 1 and facts.topic and facts.topic.id is None:
        cause = f"This cluster has no topic ids, so one shard could replace another's {name}"
        return _conflict(cause, WayOn("Delete the topic first"))
    if facts.records > facts.existing_records:
        return _conflict(
            f"Replacing {name} would delete it whole, with the records of partitions outside partition_ids",
            WayOn("To restore beside it", give=["rename_prefix"]),
            WayOn("To replace every partition", leave_out=["partition_ids"]),
        )
    return None


def _conflict(cause: str, *ways_on: WayOn) -> Conflict:
    return Conflict(Problem(cause, ways_on))
