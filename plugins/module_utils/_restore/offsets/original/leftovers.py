"""The fillers that an unfinished restore has left, found in the log alone, and removed when it is abandoned."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ...._api.markers import choose_markers
from ...._api.offsets import LATEST, delete_records, partition_problem, read_offsets, read_ranges
from ...._batches.batches import CONTROL
from ...._batches.keys import count_spared
from ...._batches.records import decode_records
from ...._client.cluster import Cluster
from ...._client.routing import values
from ...._engine.session import Session
from ...._errors import Problem, WayOn
from ...._model.topics import LogRange, Topic, TopicPartition
from ...._plan.config_classes import Values
from ...journal.borrowing import borrow_for_restore
from ...journal.jobs import Job
from ...producing.markers import MarkerWriter
from ...producing.target import fetched_batches
from .cleaning import compacts, wait_for_cleaner, wait_until_in_sync, while_cleaning

_DELETE_TOPIC = WayOn("Or delete the topic with kafka_topic, which saves its records if it has a backup_to")


class Leftovers(NamedTuple):
    fillers: int = 0
    cuts: Mapping[TopicPartition, int] = {}
    """Below these offsets there is nothing but fillers."""
    for_cleaner: Mapping[TopicPartition, tuple[int, int]] = {}
    """The first and the last filler that lies behind a record."""
    size: int = 0
    bare_markers: bool = False
    problem: Problem | None = None


class _Survey:
    """One partition's log, read from its start."""

    def __init__(self, job: Job, key: TopicPartition, log: LogRange) -> None:
        self.fillers = self.records = self.size = 0
        self.cut = log.start
        self.for_cleaner: tuple[int, int] | None = None
        self._job = job
        self._key = key
        self._log = log

    def keys(self, cluster: Cluster, *, tombstones: bool) -> Iterator[list[bytes | None]]:
        """Of the records that are no fillers, as `count_spared` takes them."""
        job, number = self._job, self._key.partition
        lead_in = job.log_starts.get(number, 0)
        clean_end = job.clean_ends.get(number, 0) if job.awaits_cleaner else 0
        # What others wrote has moved our later batches up.
        foreign = 0
        for _key, batch, data in fetched_batches(cluster, {self._key: (self._log.start, self._log.end)}):
            self.size += batch.size
            own = batch.producer_id == job.producer_id and not batch.attributes & CONTROL
            if own and batch.base_offset - foreign < lead_in:
                self._add_fillers(batch.base_offset, batch.next_offset - 1, batch.records)
                continue
            keys = []
            for record in decode_records(data):
                if own and record.offset - foreign < clean_end and record.key is None and record.value is None:
                    self._add_fillers(record.offset, record.offset, 1)
                else:
                    self.records += 1
                    keys.append(record.key if tombstones or record.value is not None else None)
            if not own:
                foreign += batch.last_offset_delta + 1
            yield keys

    def _add_fillers(self, first: int, last: int, count: int) -> None:
        self.fillers += count
        if not self.records:
            self.cut = last + 1
        elif count:
            self.for_cleaner = self.for_cleaner[0] if self.for_cleaner else first, last


def read_leftovers(cluster: Cluster, job: Job, topic: Topic, own_values: Values) -> Leftovers:
    if not job.log_starts:
        return Leftovers()
    logs = read_ranges(cluster, topic.topic_partitions)
    if not job.awaits_cleaner and all(log.start >= job.log_starts.get(key.partition, 0) for key, log in logs.items()):
        return Leftovers()
    surveys, at_risk = {key: _Survey(job, key, log) for key, log in logs.items()}, False
    for survey in surveys.values():
        keys = survey.keys(cluster, tombstones=compacts(own_values))
        spared = count_spared(keys)
        for _rest in keys:
            pass
        at_risk |= spared < survey.records
    found = Leftovers(
        fillers=sum(each.fillers for each in surveys.values()),
        cuts={key: each.cut for key, each in surveys.items() if each.cut > logs[key].start},
        for_cleaner={key: each.for_cleaner for key, each in surveys.items() if each.for_cleaner},
        size=sum(each.size for each in surveys.values()),
    )
    if not found.for_cleaner:
        return found
    bare, why_not = choose_markers(cluster, [topic.name], len(found.for_cleaner))
    if at_risk:
        why = "the log cleaner, which alone can remove them, would also remove records that are in the topic"
    elif why_not:
        why = f"removing them takes a transaction marker, but {why_not}"
    else:
        return found._replace(bare_markers=bare)
    finish = WayOn(
        "To finish the restore, with any other producer's records behind it",
        set={"on_conflict": "merge"},
        leave_out=["abandon"],
    )
    cause = f"Abandoning {topic.name} would leave consumers fillers to read, which have no key and no value: {why}"
    return found._replace(problem=Problem(cause, [finish, _DELETE_TOPIC]))


def remove_leftovers(session: Session, topic: Topic, own_values: Values, found: Leftovers) -> None:
    """Call with the topic held, and give its configs back afterwards."""
    cluster = session.cluster
    session.require_same_topics({topic.name: topic.id})
    values(delete_records(cluster, found.cuts), partition_problem("remove the fillers of", "delete"))
    if not (keys := list(found.for_cleaner)):
        return
    out_of_sync = wait_until_in_sync(cluster, keys, session.progress)
    borrow_for_restore(session.journal, {topic.name: topic}, {topic.name: while_cleaning(own_values)})
    # The cleaner spares the active segment. A marker closes it, and no consumer sees that.
    bare = keys if found.bare_markers else []
    markers = MarkerWriter(cluster, bare=bare, by_transactions=set(keys).difference(bare))
    for key, end in read_offsets(cluster, keys, LATEST).items():
        outcomes = markers.write(cluster.leaders[key], {key: range(end, end + 1)})
        values(outcomes, partition_problem("remove the fillers of", "write"))
    wait_for_cleaner(cluster, found.for_cleaner, found.size, out_of_sync, session.progress, _DELETE_TOPIC)
