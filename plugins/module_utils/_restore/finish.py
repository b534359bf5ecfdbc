"""The last steps of a restore: check the sequences, place the groups, give the configs back, add the ACLs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from .._api.acls import confirm_acls, create_acls
from .._api.groups.readers import HAS_MEMBERS, commit_offsets, group_problem, read_group_offsets
from .._api.offsets import read_ranges
from .._engine.session import Session
from .._errors import ClusterError, listed, raise_all
from .._journal.borrowing import revert_borrowed
from .._model.groups import SHARE, Position
from .._model.topics import Topic, TopicPartition
from .._protocol import codes
from . import limits
from .changes import Restore
from .jobs import FINISHED, WRITING, WRITTEN, Job, write_jobs
from .pipeline.target import Layout

_MOST_FLAWS_KEPT = 10


def end_jobs(
    session: Session,
    changes: Sequence[Restore],
    jobs: Mapping[str, Job],
    topics: Mapping[str, Topic],
    layouts: Mapping[TopicPartition, Layout],
) -> dict[str, Job]:
    """`layouts` are of the jobs that are still WRITING, all of which have every record written."""
    writing = [change for change in changes if jobs[change.topic].stage == WRITING]
    _place_groups(session, writing, jobs, layouts)
    written = {change.topic: _written(session, change, jobs[change.topic], layouts) for change in writing}
    write_jobs(session.journal, written.values())
    unfinished = {name: job for name, job in {**jobs, **written}.items() if job.stage != FINISHED}
    revert_borrowed(session.journal, [topics[name] for name in unfinished])
    _add_acls(session, [change for change in changes if change.topic in unfinished])
    finished = {name: replace(job, stage=FINISHED) for name, job in unfinished.items()}
    write_jobs(session.journal, finished.values())
    return {**jobs, **finished}


def _written(session: Session, change: Restore, job: Job, layouts: Mapping[TopicPartition, Layout]) -> Job:
    starts = job.start_offsets
    mixed = any(layouts[key].end - start > layouts[key].records for key, start in starts.items())
    if mixed and limits.has_policy(change.target.values, "compact"):
        session.warn(
            f"A producer wrote to the compacted topic {job.topic} during the restore. "
            "Where a restored record of the same key came after one of its own, the older value wins"
        )
    flaws = [f"{key}: {flaw}" for key in starts for flaw in layouts[key].flaws]
    return replace(job, stage=WRITTEN, flaws=tuple(flaws[:_MOST_FLAWS_KEPT]))


def _place_groups(
    session: Session, changes: Sequence[Restore], jobs: Mapping[str, Job], layouts: Mapping[TopicPartition, Layout]
) -> None:
    entries = [
        (TopicPartition(change.topic, entry.partition), entry, change)
        for change in changes
        for entry in change.target.groups
        if entry.group in change.groups
    ]
    if not entries:
        return
    ranges = read_ranges(session.cluster, {key for key, _entry, _change in entries})
    current = read_group_offsets(session.cluster, {entry.group for _key, entry, _change in entries})
    wanted: defaultdict[str, dict[TopicPartition, Position]] = defaultdict(dict)
    passed_over = set()
    for key, entry, change in entries:
        layout, index = layouts[key], change.target.scans[key].indexes[entry.offset]
        # Where nothing was restored, there is nothing to skip.
        offset = layout.offset_of(index) if layout.records else ranges[key].start
        now = (current[entry.group].value or {}).get(key)
        if now and offset <= now.offset <= ranges[key].end:
            continue
        wanted[entry.group][key] = Position(offset, entry.metadata)
        if offset - (index if layout.records else 0) > max(ranges[key].start, now.offset if now else 0):
            passed_over.add(f"{entry.group} in {key.topic}")
    if passed_over:
        session.warn(
            "These groups resume among the restored records, and so pass over newer ones that lie before that place: "
            f"{listed(sorted(passed_over))}. Move them with kafka_consumer_group if they need those"
        )
    _commit(session, wanted, {entry.group for _key, entry, _change in entries if entry.kind == SHARE})


def _commit(session: Session, wanted: Mapping[str, Mapping[TopicPartition, Position]], share_groups: set[str]) -> None:
    outcomes = commit_offsets(session.cluster, wanted, share_groups=share_groups)
    if live := sorted({place.group for place, outcome in outcomes.items() if outcome.code in HAS_MEMBERS}):
        session.warn(f"Group {listed(live)} got live members during the restore, and is left where it is")
    refused = {place.group: outcome for place, outcome in outcomes.items() if outcome.code not in (0, *HAS_MEMBERS)}
    advice = "The records are back; run the task again, with consumer_groups if a group must be left out"
    raise_all(
        (f"{group_problem('place', name, outcome, 'read')}. {advice}" for name, outcome in refused.items()),
        ClusterError,
    )


def _add_acls(session: Session, changes: Sequence[Restore]) -> None:
    outcomes = create_acls(session.cluster, [acl for change in changes for acl in change.acls])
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
