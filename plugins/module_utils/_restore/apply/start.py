"""The first steps of a restore: shape the topics, borrow their configs, and journal the start."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..._api.acls import confirm_acls, create_acls, delete_acls
from ..._api.groups.readers import read_readers
from ..._api.offsets import LATEST, read_offsets
from ..._api.probes import read_topic_rights
from ..._api.producer_ids import new_producer_id
from ..._api.topics import BROKER_DEFAULT, confirm_deleted, confirm_partitions, create_topics, read_topics
from ..._api.zookeeper import pause_for_zookeeper
from ..._backup.undo.origin import origin_of
from ..._engine.session import Session
from ..._errors import ClusterError, WayOn, listed, raise_all
from ..._journal.borrowing import BORROW, forget_deleted
from ..._journal.entries import RESTORE
from ..._journal.leftover_fence import fenced_on_some_broker
from ..._model.acls import Acl
from ..._model.topics import Topic, TopicPartition
from ..._protocol import codes
from ..._protocol.codes import ItemResult
from ..._topics import configs, creation
from ..._topics.configs import Configure
from ..._topics.creation import AddPartitions
from ..._topics.deletion import apply_deletions
from ..journal import creations
from ..journal.borrowing import borrow_for_restore
from ..journal.creations import Announcement
from ..journal.jobs import FINISHED, WRITING, Job, read_jobs, write_jobs
from ..options import APPEND, NEW, RestoreOptions, TimeBound
from ..planning import limits
from ..planning.access import NEEDED_RIGHTS, locked_out
from ..planning.borrowed import to_clear_fence
from ..planning.change import Restore
from ..planning.groups import live_groups, moved_groups, positions_of
from ..planning.state import TopicRestore
from ..planning.validate import why_not_created
from ..producing.ahead import BatchesAhead, pack_ahead
from ..producing.feed import Feed

_AGAIN = "Run the task again, to make a plan for what is there now"


def begun_jobs(session: Session, changes: Sequence[Restore], topics: Mapping[str, Topic]) -> dict[str, Job]:
    """The jobs that exist by now: another run or shard may have begun them since the plan was made."""
    every_job, begun, problems = read_jobs(session.journal), {}, []
    for change in changes:
        name, topic = change.topic, topics.get(change.topic)
        jobs = (
            [job for job in every_job[topic.identity] if job.subject not in change.target.stale_jobs] if topic else []
        )
        if change.delete and topic and topic.id == change.topic_id:
            continue
        if job := _job_of(jobs, change.target):
            begun[name] = job
        elif other := next((job for job in jobs if job.stage != FINISHED), None):
            problems.append(f"Another restore into {name} has just begun ({other.request}). {_AGAIN}")
        elif not change.create and (topic is None or topic.id != change.topic_id or change.target.job):
            problems.append(f"{name} was deleted, or its restore abandoned, while this task ran. {_AGAIN}")
    raise_all(problems, ClusterError)
    return begun


def _job_of(jobs: Sequence[Job], target: TopicRestore) -> Job | None:
    """The job that restores these very records."""
    request = target.request
    fixed = replace(request, from_time=TimeBound(request.from_time.time), until_time=TimeBound(request.until_time.time))
    same = (job for job in jobs if job.request.answers(fixed) and job.request.offsets == request.offsets)
    return next((job for job in same if job.taken_at == target.chosen.topic.taken_at), None)


def backed_up_ends(session: Session, changes: Sequence[Restore]) -> dict[TopicPartition, int]:
    """Where the topics to be deleted must still end: where the plan found them, or `backup_to` has just caught up."""
    ends, saved = dict[TopicPartition, int](), list[TopicPartition]()
    for change in changes:
        target = change.target
        if change.loses_nothing and not target.merges:
            ends |= {TopicPartition(change.topic, number): span.stop for number, span in target.facts.spans.items()}
        elif target.topic_to_delete and session.undo_id:
            saved += target.topic_to_delete.topic_partitions
    return ends | read_offsets(session.cluster, saved, LATEST)


def announce(session: Session, changes: Sequence[Restore]) -> None:
    """Journals what a rerun could no longer tell after the first steps."""
    needed = (change for change in changes if change.create or change.acls)
    creations.announce(session.journal, [_announcement(change, creates=bool(change.create)) for change in needed])


def _announcement(change: Restore, *, creates: bool) -> Announcement:
    target, request = change.target, change.target.request
    ends = target.chosen.topic.log.ends if request.until_time.time is not None else ()
    creates = creates or target.created_earlier
    return Announcement(
        topic=change.topic,
        source=request.source,
        partitions=target.partition_count,
        backup_id=request.backup_id,
        creates=creates,
        acls=bool(change.acls),
        ends=ends,
        unsaved_groups=target.facts.unsaved_groups,
    )


def require_nothing_new(session: Session, changes: Sequence[Restore], backed_up: Mapping[TopicPartition, int]) -> None:
    """The last look before a deletion. The undo backup may have taken hours, and the claims seconds."""
    deleted = {change.topic: change.target for change in changes if change.delete}
    readers = read_readers(session.cluster, deleted).groups
    live, positions = live_groups(readers), positions_of(readers)
    running = {
        f"{group} of {name}"
        for name, target in deleted.items()
        for group in (*live.get(name, ()), *moved_groups(target.readers.positions, positions.get(name, {})))
    }
    if running:
        cause = f"Group {listed(sorted(running))} has begun to read while this task ran, so nothing was deleted"
        raise ClusterError(cause, WayOn("Stop its consumers, and run the task again"))
    now = read_offsets(session.cluster, [key for key in backed_up if key.topic in deleted], LATEST)
    if moved := sorted({key.topic for key, end in now.items() if end != backed_up[key]}):
        cause = f"A producer wrote to {listed(moved)} after its undo backup or the plan was made, so it was not deleted"
        raise ClusterError(cause, WayOn("Stop the producer, and run the task again"))


def close_topics(session: Session, changes: Sequence[Restore]) -> None:
    """Adds the ACLs without which others could read these topics while they are written."""
    first = [acl for change in changes if change.acls for acl in change.target.acls.first]
    if not first:
        return
    add_acls(session, first)
    rights = read_topic_rights(session.cluster, sorted({acl.resource_name for acl in first}))
    if shut := [name for name, own in rights.items() if own is not None and not own.issuperset(NEEDED_RIGHTS)]:
        delete_acls(session.cluster, first)
        confirm_acls(session.cluster, absent=first)
        raise_all(map(locked_out, shut), ClusterError)


def add_acls(session: Session, acls: Sequence[Acl]) -> None:
    outcomes = create_acls(session.cluster, acls)
    raise_all(
        (
            f'Cannot add the ACL "{acl}": '
            + (codes.missing_right("alter", "cluster") if outcome.code in codes.FORBIDDEN else outcome.explanation)
            for acl, outcome in outcomes.items()
            if outcome.code
        ),
        ClusterError,
    )
    confirm_acls(session.cluster, list(outcomes))


def shape_topics(session: Session, options: RestoreOptions, changes: Sequence[Restore]) -> set[str]:
    """Returns the topics that it created."""
    cluster = session.cluster
    if deletions := [change.delete for change in changes if change.delete]:
        apply_deletions(session, deletions)
        # We do not watch for their return: the sooner we create them, the likelier we beat a live producer.
        confirm_deleted(cluster, {change.topic: change.topic_id for change in deletions})
        pause_for_zookeeper(cluster)
    wanted = {change.topic: change.create for change in changes if change.create}
    outcomes = create_topics(cluster, [change.new for change in wanted.values()])
    raced = [
        change for change in changes if outcomes.get(change.topic, ItemResult(0)).code == codes.TOPIC_ALREADY_EXISTS
    ]
    creations.announce(session.journal, [_announcement(change, creates=False) for change in raced])
    created = {name: change for name, change in wanted.items() if outcomes[name].code != codes.TOPIC_ALREADY_EXISTS}
    session.conclude(created, outcomes, why_not_created)
    growth, configures = _adopt(session, options, raced)
    creation.apply_growth(session, growth + [change.grow for change in changes if change.grow])
    configure_topics(session, configures + [change.configure for change in changes if change.configure])
    confirm_partitions(cluster, {change.topic: change.target.partition_count for change in changes})
    return set(created)


def configure_topics(session: Session, changes: Sequence[Configure]) -> None:
    configs.apply_configs(session, changes)
    configs.confirm_configs(session, changes)


def _adopt(
    session: Session, options: RestoreOptions, raced: Sequence[Restore]
) -> tuple[list[AddPartitions], list[Configure]]:
    """A client auto-created these names a moment before us, or our own request was sent twice."""
    confirm_partitions(session.cluster, {change.topic: 1 for change in raced})
    topics = read_topics(session.cluster, [change.topic for change in raced])
    ends = read_offsets(session.cluster, [key for topic in topics.values() for key in topic.topic_partitions], LATEST)
    written = {key.topic for key, end in ends.items() if end}
    growth, configures, refused = [], [], []
    for change in raced:
        topic, count = topics[change.topic], change.target.partition_count
        may_append = options.on_conflict == APPEND and not limits.has_policy(change.target.values, "compact")
        beside_others = change.target.request.offsets == NEW and (change.delete or may_append)
        factor = change.create.new.replication_factor if change.create else BROKER_DEFAULT
        other_shape = factor not in (BROKER_DEFAULT, topic.replication_factor) or len(topic.partitions) > count
        # The rest of a merge is planned anew, with whatever has been written since.
        if other_shape or (change.topic in written and not beside_others and not change.target.merges):
            refused.append(change.topic)
        if len(topic.partitions) < count:
            growth.append(AddPartitions(topic.name, topic.id, len(topic.partitions), count))
        if edits := change.target.config.edits:
            configures.append(Configure(topic.name, topic.id, edits, {}, {}))
    if refused:
        cause = f"A client has just auto-created {listed(refused)}, and in another shape or with records of its own"
        raise ClusterError(cause, WayOn("Stop the topic's clients, and run the task again"))
    return growth, configures


def borrow_configs(session: Session, changes: Sequence[Restore], topics: Mapping[str, Topic]) -> None:
    values = {change.topic: wanted for change in changes if (wanted := change.target.borrow)}
    others = {change.topic: change for change in changes if change.create and change.topic not in values}
    for name in fenced_on_some_broker(session.cluster, others):
        values[name] = to_clear_fence(others[name].target.values)
    borrow_for_restore(session.journal, topics, values)


def draft_jobs(
    session: Session,
    options: RestoreOptions,
    changes: Sequence[Restore],
    topics: Mapping[str, Topic],
    created: set[str],
) -> dict[str, Job]:
    """With the starts that the plan found. It waits for no log."""
    if not changes:
        return {}
    producer_id, origin = new_producer_id(session.cluster).id, origin_of(session, options.reason).as_result()
    return {
        change.topic: Job(
            topic=change.topic,
            topic_id=topics[change.topic].id,
            request=change.target.request,
            taken_at=change.target.chosen.topic.taken_at,
            producer_id=producer_id,
            starts={number: change.target.offsets.records.first_offset(number) for number in change.target.partitions},
            records=change.target.records,
            created=change.topic in created or change.target.created_earlier,
            acls=bool(change.acls),
            stage=WRITING,
            drill=options.drill,
            origin=origin,
            unsaved_groups=change.target.facts.unsaved_groups,
            source_id=change.target.chosen.topic.topic_id,
            source_ends=dict(enumerate(change.target.chosen.topic.log.ends)),
        )
        for change in changes
    }


def pack_small_partitions(session: Session, changes: Sequence[Restore], drafts: Mapping[str, Job]) -> BatchesAhead:
    """For topics that were just created."""
    feeds: list[Feed] = []
    for change in changes:
        offsets = change.target.offsets
        job = offsets.begin(drafts[change.topic])
        feeds += (offsets.feed(key, job, 0) for key in change.target.scans)
    return pack_ahead(session.cluster, feeds)


def begin_jobs(session: Session, changes: Sequence[Restore], drafts: Mapping[str, Job]) -> dict[str, Job]:
    """Call with the configs borrowed, so that no record below a start can expire and move the log's start past it."""
    if not changes:
        return {}
    for kind in (RESTORE, BORROW):
        forget_deleted(session.journal, kind)
    creations.withdraw_unfulfilled(session.journal, session.now_ms)
    session.journal.write(RESTORE, {subject: None for change in changes for subject in change.target.stale_jobs})
    ends = read_offsets(session.cluster, [key for change in changes for key in change.target.scans], LATEST)
    jobs = {}
    for change in changes:
        starts = {key.partition: ends[key] for key in change.target.keys}
        jobs[change.topic] = change.target.offsets.begin(replace(drafts[change.topic], starts=starts))
    write_jobs(session.journal, jobs.values())
    return jobs
