"""Choosing what fills each hole, by what the cluster allows, and finding how far an earlier run has come."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ...._api.configs import read_broker_settings
from ...._api.markers import choose_markers
from ...._archive.merged.archive import JoinedArchive
from ...._batches.batches import CONTROL
from ...._client.cluster import Cluster
from ...._model.topics import TopicPartition
from ...journal.jobs import WRITING
from ...producing.feed import WritePosition
from ...producing.target import OffsetsTakenError, fetched_batches, find_positions
from ..records import TopicRecords
from .cleaning import compacts, unclosed_replicas, while_cleaning
from .cost import cost_of
from .holes import first_unsafe, last_hole_for_cleaner, would_expire_alone
from .offsets import OriginalOffsets
from .placement import place

_CLEANER, _CLEANER_THREADS = "log.cleaner.enable", "log.cleaner.threads"

RefusedConfigs = Callable[[Mapping[str, Mapping[str, str]]], Collection[str]]
"""Given configs by topic, the topics that could not be given all of theirs."""


class Mismatch(NamedTuple):
    """An unfinished restore that cannot be continued at its original offsets."""

    producer_id: int
    foreign_records: int


def plan_original_offsets(
    cluster: Cluster, topics: Sequence[TopicRecords], refused: RefusedConfigs
) -> dict[str, OriginalOffsets]:
    planned = _with_progress(cluster, _begun(topics)) | {
        topic.name: _placed(topic) for topic in topics if not topic.job
    }
    if holed := [each for each in planned.values() if each.markers and not each.records.job]:
        planned |= _left_to_cleaner(cluster, holed, refused)
    if marked := {name: each for name, each in planned.items() if each.markers and not each.records.job}:
        bare, why_not = choose_markers(cluster, marked, sum(each.markers for each in marked.values()))
        planned |= {name: replace(each, bare_markers=bare, why_no_markers=why_not) for name, each in marked.items()}
    return {
        name: replace(each, cost=cost_of(each.records, each.placements, bare_markers=each.bare_markers))
        for name, each in planned.items()
    }


def _placed(topic: TopicRecords) -> OriginalOffsets:
    placements = {
        key: place(topic.saved.partitions[key.partition], source, topic.first_offset(key.partition))
        for key, source in topic.sources.items()
    }
    return OriginalOffsets(topic, placements)


def _left_to_cleaner(
    cluster: Cluster, holed: Sequence[OriginalOffsets], refused: RefusedConfigs
) -> dict[str, OriginalOffsets]:
    entries = read_broker_settings(cluster, [_CLEANER, _CLEANER_THREADS]) or {}
    settings = {key: entry.value for key, entry in entries.items()}
    if settings.get(_CLEANER) == "false" or settings.get(_CLEANER_THREADS) == "0":
        return {}
    cleaned = {}
    for offsets in holed:
        topic, placements = offsets.records, dict(offsets.placements)
        partitions = topic.existing_topic.partitions if topic.existing_topic else ()
        # It would also compact what else is in the topic, and no cleaner of a replica that is away would be seen.
        if any(span.stop for span in topic.spans.values()) or any(len(p.isr) < len(p.replicas) for p in partitions):
            continue
        for key, each in offsets.placements.items():
            if each.markers:
                source = topic.sources[key]
                clean_end = last_hole_for_cleaner(source, each.start, compacts=compacts(topic.values))
                if clean_end > each.start and not would_expire_alone(source, clean_end, topic.kept_from):
                    placements[key] = each.cleaned_up_to(clean_end, source)
        if placements != offsets.placements:
            cleaned[topic.name] = replace(offsets, placements=placements)
    if not cleaned:
        return {}
    barred = {
        *refused({name: while_cleaning(each.records.values) for name, each in cleaned.items()}),
        *refused({name: each.borrow for name, each in cleaned.items()}),
    }
    return {name: each for name, each in cleaned.items() if name not in barred}


def _begun(topics: Sequence[TopicRecords]) -> dict[str, OriginalOffsets]:
    return {topic.name: OriginalOffsets(topic, {}).as_begun(topic.job) for topic in topics if topic.job}


def _positions(cluster: Cluster, begun: Mapping[str, OriginalOffsets]) -> dict[TopicPartition, WritePosition | None]:
    feeds = [
        each.feed(key, job, each.records.spans[key.partition].start)
        for each in begun.values()
        if (job := each.records.job) and job.stage == WRITING
        for key in each.placements
    ]
    return find_positions(cluster, feeds)


def _with_progress(cluster: Cluster, begun: Mapping[str, OriginalOffsets]) -> dict[str, OriginalOffsets]:
    positions = _positions(cluster, begun)
    if taken := [key for key, position in positions.items() if position is None]:
        raise OffsetsTakenError(taken)
    reached = {key: position.offset for key, position in positions.items() if position}
    return {
        name: replace(
            each,
            written={
                key: source.records_before(reached[key]) if key in reached else source.records
                for key, source in each.records.sources.items()
            },
        )
        for name, each in begun.items()
    }


def read_mismatches(cluster: Cluster, topics: Sequence[TopicRecords]) -> dict[str, Mismatch]:
    """Of these restores under way, those that cannot be continued."""
    names = {topic.name for topic in topics if _is_merge_that_lost_records(topic)}
    begun = _begun([topic for topic in topics if topic.name not in names])
    names |= {key.topic for key, position in _positions(cluster, begun).items() if position is None}
    names |= {key.topic for key, _node in unclosed_replicas(cluster, _last_fillers_awaiting_cleaner(topics))}
    mismatches = {}
    for topic in topics:
        if topic.job and (topic.name in names or topic.job.flaws or _was_begun_by_other_rules(topic)):
            spans = {
                TopicPartition(topic.name, number): (each.start, each.stop) for number, each in topic.spans.items()
            }
            foreign = sum(
                batch.records
                for _key, batch, _data in fetched_batches(cluster, spans)
                if not batch.attributes & CONTROL and batch.producer_id != topic.job.producer_id
            )
            mismatches[topic.name] = Mismatch(topic.job.producer_id, foreign)
    return mismatches


def _last_fillers_awaiting_cleaner(topics: Sequence[TopicRecords]) -> dict[TopicPartition, int]:
    return {
        TopicPartition(topic.name, number): clean_end - 1
        for topic in topics
        if topic.job and topic.job.stage == WRITING and topic.job.awaits_cleaner
        for number, clean_end in topic.job.clean_ends.items()
        if topic.spans[number].stop > clean_end
    }


def _is_merge(topic: TopicRecords) -> bool:
    return any(isinstance(source.archive, JoinedArchive) for source in topic.sources.values())


def _is_merge_that_lost_records(topic: TopicRecords) -> bool:
    """Replacing such a topic would leave out the live records that the merge has saved, so it starts over by itself."""
    starts = {TopicPartition(topic.name, number): span.start for number, span in topic.spans.items()}
    return _is_merge(topic) and topic.job is not None and topic.job.stage == WRITING and topic.job.lost_records(starts)


def _was_begun_by_other_rules(topic: TopicRecords) -> bool:
    """Release 0.2.0, whose jobs have no `log_ends`, merged other records and did not read the keys for the cleaner."""
    job = topic.job
    if job is None or job.log_ends or job.stage != WRITING:
        return False
    sources = {key.partition: source for key, source in topic.sources.items()}
    return _is_merge(topic) or any(
        first_unsafe(sources[number], last, compacts=True) is not None for number, last in job.clean_ends.items()
    )
