"""The write driver: runs the workers from stop to stop, and takes the steps that lie between the stops."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from ..._api.offsets import EARLIEST, delete_records, partition_problem, read_offsets
from ..._client.cluster import Cluster
from ..._client.routing import values
from ..._engine.session import Session
from ..._errors import StorageError, WayOn
from ..._journal.entries import MERGE
from ..._model.topics import Topic, TopicPartition
from ..._runtime.rate import RateLimiter
from ..journal.borrowing import borrow_for_restore
from ..journal.jobs import Job, write_jobs
from ..offsets.kinds import Offsets
from ..offsets.original.cleaning import AROUND_CLEANING, wait_for_cleaner, wait_until_in_sync, while_cleaning
from ..offsets.original.holes import first_hole
from ..offsets.written import SharedLog, WrittenOffsets, read_written
from ..producing.ahead import BatchesAhead
from ..producing.feed import Feed, Stop
from ..producing.markers import MarkerWriter
from ..producing.target import require_positions, settled_ends
from ..producing.writer import write

_START_OVER = WayOn("To start over at new offsets", set={"offsets": "new", "on_conflict": "replace"})


class WriteDriver:
    """For partitions that the run holds. It begins by asking the logs how far they have come."""

    def __init__(
        self,
        session: Session,
        offsets: Mapping[str, Offsets],
        jobs: Mapping[str, Job],
        topics: Mapping[str, Topic],
        keys: Collection[TopicPartition],
        ahead: BatchesAhead,
        max_rate: int | None,
    ) -> None:
        self.jobs = dict(jobs)
        """As the journal has them."""
        self._session = session
        self._offsets = offsets
        self._topics = topics
        self._ahead = ahead
        self._rate = RateLimiter(max_rate)
        cluster = session.cluster
        leading_in = [key for key in keys if self._log_start(key) > jobs[key.topic].starts[key.partition]]
        now = read_offsets(cluster, leading_in, EARLIEST)
        self._cuts = {key: self._log_start(key) for key in leading_in if now[key] < self._log_start(key)}
        self._feeds = [self._feed(key, now.get(key, self._log_start(key))) for key in keys]
        marked = [feed.key for feed in self._feeds if feed.needs_markers]
        self._markers = MarkerWriter(
            cluster,
            bare=[key for key in marked if jobs[key.topic].bare_markers],
            by_transactions=[key for key in marked if not jobs[key.topic].bare_markers],
        )
        unfinished = [feed for feed in self._feeds if feed.remaining]
        positions = require_positions(cluster, unfinished)
        for feed in unfinished:
            feed.position = positions[feed.key]
        self._records_at_start = self._records_before(Stop.END)

    @property
    def records_written(self) -> int:
        with suppress(StorageError):
            return self._records_at_start - self._records_before(Stop.END)
        return 0

    @property
    def awaits_other_shards(self) -> bool:
        """Whether `write_own_share` would write any record."""
        return self._records_before(Stop.LAST_FILLER) > 0

    def write_own_share(self) -> None:
        """All that a shard can do by itself. Without fillers for the cleaner, that is all there is."""
        self._write_to(Stop.FIRST_OFFSET, "Filling up to the first offsets")
        if self._cuts:
            self._session.require_same_topics({key.topic: self._topics[key.topic].id for key in self._cuts})
            cut = delete_records(self._session.cluster, self._cuts)
            values(cut, partition_problem("remove the fillers of", "delete"))
        self._write_to(Stop.LAST_FILLER)

    def write_rest(self) -> None:
        """Call after `write_own_share`, with whole topics held."""
        names = sorted({feed.key.topic for feed in self._feeds if self.jobs[feed.key.topic].awaits_cleaner})
        if names:
            self._clean(names)
            self._write_to(Stop.END)

    def written_offsets(self) -> dict[TopicPartition, WrittenOffsets]:
        """Of the partitions that are complete."""
        self._aim(Stop.END)
        cluster, complete = self._session.cluster, [feed for feed in self._feeds if not feed.remaining]
        ends = settled_ends(cluster, [feed.key for feed in complete])
        # A marker's reply has no offset, so another producer's record could lie where the last ones should.
        longer = [feed.key for feed in complete if 0 < feed.end_offset < ends[feed.key]]
        require_positions(cluster, [self._feed(key, self._log_start(key)) for key in longer])
        return find_written(cluster, self._offsets, self.jobs, ends)

    def _log_start(self, key: TopicPartition) -> int:
        job = self.jobs[key.topic]
        return job.log_starts.get(key.partition, job.starts[key.partition])

    def _feed(self, key: TopicPartition, log_start: int) -> Feed:
        return self._offsets[key.topic].feed(key, self.jobs[key.topic], log_start)

    def _aim(self, stop: Stop) -> None:
        for feed in self._feeds:
            feed.stop = stop

    def _records_before(self, stop: Stop) -> int:
        self._aim(stop)
        return sum(feed.records_remaining for feed in self._feeds)

    def _write_to(self, stop: Stop, label: str = "Restoring") -> None:
        self._aim(stop)
        meter = self._session.progress.meter(label, sum(feed.remaining for feed in self._feeds))
        write(self._session.cluster, self._feeds, self._ahead, self._markers, meter, self._rate)

    def _clean(self, names: Sequence[str]) -> None:
        session = self._session
        ends = {TopicPartition(name, n): end for name in names for n, end in self.jobs[name].clean_ends.items()}
        feeds = [feed for feed in self._feeds if feed.key in ends]
        unclosed = [feed.key for feed in feeds if feed.position.offset <= ends[feed.key]]
        out_of_sync = wait_until_in_sync(session.cluster, unclosed, session.progress)
        cleaning = {name: while_cleaning(self._offsets[name].records.values) for name in names}
        borrow_for_restore(session.journal, self._topics, cleaning)
        self._write_to(Stop.AFTER_LAST_FILLER)
        size = sum(feed.position.sequence + feed.source.raw_size for feed in feeds)
        fillers = {feed.key: {first_hole(feed.source, self._log_start(feed.key)), ends[feed.key] - 1} for feed in feeds}
        # Replacing would leave out the live records that a merge has saved.
        ways_on = [] if any(session.journal.get(MERGE, name) for name in names) else [_START_OVER]
        wait_for_cleaner(session.cluster, fillers, size, out_of_sync, session.progress, *ways_on)
        borrow_for_restore(session.journal, self._topics, dict.fromkeys(names, AROUND_CLEANING))
        self.jobs.update({name: replace(self.jobs[name], cleaned=True) for name in names})
        write_jobs(session.journal, [self.jobs[name] for name in names])


def find_written(
    cluster: Cluster, offsets: Mapping[str, Offsets], jobs: Mapping[str, Job], ends: Mapping[TopicPartition, int]
) -> dict[TopicPartition, WrittenOffsets]:
    """For partitions that are written to their end, and whose logs end at `ends`."""
    known = {key: offsets[key.topic].known_offsets(key, jobs[key.topic], end) for key, end in ends.items()}
    shared = {}
    for key, start in read_offsets(cluster, [key for key in known if known[key] is None], EARLIEST).items():
        job, records = jobs[key.topic], offsets[key.topic].records.sources[key].records
        first = job.starts[key.partition]
        shared[key] = SharedLog(job.producer_id, first, range(max(start, first), ends[key]), records)
    return {**{key: each for key, each in known.items() if each is not None}, **read_written(cluster, shared)}
