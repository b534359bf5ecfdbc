"""Carries out a plan of restores, in an order that any later run can pick up.

See docs/internals/restore-exactly-once.md.
"""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace

from ..._api.topics import read_topics
from ..._engine.session import Session
from ..._errors import ClusterError, WayOn, listed, raise_all
from ..._model.topics import Topic, TopicPartition
from ..journal import creations
from ..journal.jobs import ABANDONED, FINISHED, WRITING, WRITTEN, Job, read_jobs, write_jobs
from ..offsets.kinds import Offsets
from ..options import MERGE, REPLACE, RestoreOptions
from ..planning.change import Restore
from ..producing.ahead import BatchesAhead
from ..producing.target import OffsetsTakenError, settled_ends
from . import finish, start
from .finish import Written
from .verify.compare import compare_records
from .verify.count import count_served
from .verify.partition import RestoredPartition
from .write import WriteDriver, find_written


class RestoreRun:
    """Claims are taken on names, then topic ids, then partitions. A shard holds only its partitions while it writes."""

    def __init__(self, session: Session, options: RestoreOptions, changes: Sequence[Restore]) -> None:
        self.jobs: dict[str, Job] = {}
        self.created: set[str] = set()
        self.records_written = 0
        self.records_served: Counter[str] = Counter()
        """By topic, the restored records that the broker served in the end."""
        self.records_verified = 0
        self.verify_seconds = 0.0
        self.left_to_other_shards = False
        self._session = session
        self._options = options
        self._changes = {change.topic: change for change in changes}
        self._topics: Mapping[str, Topic] = {}
        self._backed_up: Mapping[TopicPartition, int] = {}
        self._keys = [key for change in changes for key in change.target.scans]
        self._offsets: Mapping[str, Offsets] = {}
        self._ahead: BatchesAhead = {}

    def carry_out(self) -> None:
        hold, alone = self._session.claims.hold, self._options.shard.total == 1
        own = [key for key in self._keys if self._options.shard.owns(*key)]
        self._backed_up = start.backed_up_ends(self._session, list(self._changes.values()))
        with ExitStack() as claims:
            claims.enter_context(hold(self._names()))
            self._begin(claims, own if alone else [])
            if not alone:
                claims.close()
                with hold(self._partitions(own)):
                    verified = self._verify_share(self._write(own, to_the_end=False))
                claims.enter_context(hold(self._names()))
                self._journal_verified(verified)
                if not self._every_shard_is_back(claims):
                    self.left_to_other_shards = True
                    return
            self._finish(self._write(self._keys, to_the_end=True))

    def _names(self) -> list[str]:
        return [f"restore:{name}" for name in self._changes]

    def _identities(self) -> list[str]:
        return [topic.identity for topic in self._topics.values()]

    def _partitions(self, keys: Collection[TopicPartition]) -> list[str]:
        return [f"{self._topics[key.topic].identity}/{key.partition}" for key in keys]

    def _begin(self, claims: ExitStack, partitions: Collection[TopicPartition]) -> None:
        session, changes = self._session, list(self._changes.values())
        self._topics = read_topics(session.cluster, self._changes)
        claims.enter_context(session.claims.hold(self._identities()))
        self.jobs = start.begun_jobs(session, changes, self._topics)
        fresh = [change for change in changes if change.topic not in self.jobs]
        resumed = [change for change in changes if change.target.job and self.jobs[change.topic].stage == WRITING]
        start.configure_topics(session, [each.configure for each in changes if each.target.job and each.configure])
        if fresh:
            start.announce(session, fresh)
            start.require_nothing_new(session, fresh, self._backed_up)
            self.created = start.shape_topics(session, self._options, fresh)
            start.close_topics(session, fresh)
            self._topics = read_topics(session.cluster, self._changes)
        if gone := [name for name in self._changes if name not in self._topics]:
            raise ClusterError(f"{listed(gone)} was deleted while this task ran. Run it again")
        claims.enter_context(session.claims.hold([*self._identities(), *self._partitions(partitions)]))
        session.record_partly(changes)
        drafts = start.draft_jobs(session, self._options, fresh, self._topics, self.created)
        if self._options.shard.total == 1:
            created = [change for change in fresh if change.topic in self.created]
            self._ahead = start.pack_small_partitions(session, created, drafts)
        start.borrow_configs(session, [*fresh, *resumed], self._topics)
        self.jobs.update(start.begin_jobs(session, fresh, drafts))
        creations.withdraw(session.journal, self.jobs)
        self._offsets = {change.topic: change.target.offsets.as_begun(self.jobs[change.topic]) for change in changes}

    def _still_writing(self, keys: Collection[TopicPartition]) -> list[TopicPartition]:
        """Call with these partitions held: another run may have ended their restore until then."""
        every_job = read_jobs(self._session.journal).values()
        current = {job.subject: job for jobs in every_job for job in jobs if job.stage != ABANDONED}
        if gone := [name for name, job in self.jobs.items() if job.subject not in current]:
            raise ClusterError(
                f"The restore of {listed(gone)} was abandoned, or the topic deleted, while this task ran"
            )
        self.jobs = {name: current[job.subject] for name, job in self.jobs.items()}
        return [key for key in keys if self.jobs[key.topic].stage == WRITING]

    def _driver(self, keys: Collection[TopicPartition]) -> WriteDriver:
        writing, max_rate = self._still_writing(keys), self._options.max_rate
        return WriteDriver(self._session, self._offsets, self.jobs, self._topics, writing, self._ahead, max_rate)

    def _write(self, keys: Collection[TopicPartition], *, to_the_end: bool) -> Written:
        try:
            return self._drive(keys, to_the_end=to_the_end)
        except OffsetsTakenError as error:
            again = WayOn("If no producer wrote to it, Kafka has repeated a transaction marker, so run the task again")
            raise ClusterError(str(error), self._past_foreign_records(), again) from error

    def _past_foreign_records(self) -> WayOn:
        if self._options.narrowed_by or not all(topic.id for topic in self._topics.values()):
            return WayOn("Stop any producer. Then, to start over without its records", set={"on_conflict": REPLACE})
        return WayOn("Stop any producer. Then, to put its records behind the restored ones", set={"on_conflict": MERGE})

    def _drive(self, keys: Collection[TopicPartition], *, to_the_end: bool) -> Written:
        driver = self._driver(keys)
        try:
            driver.write_own_share()
            if to_the_end:
                driver.write_rest()
        finally:
            self.jobs = driver.jobs
            self.records_written += driver.records_written
        return driver.written_offsets()

    def _finish(self, just_written: Written) -> None:
        session, cluster = self._session, self._session.cluster
        self._require_same_topics()
        earlier = settled_ends(cluster, [key for key in self._keys if self.jobs[key.topic].stage == WRITTEN])
        written = {**just_written, **find_written(cluster, self._offsets, self.jobs, earlier)}
        changes = [change for name, change in self._changes.items() if self.jobs[name].stage != FINISHED]
        self.jobs |= finish.hand_over(session, changes, self.jobs, self._topics, written, self._options.allow)
        partitions = {key: self._restored(key, written) for key in written if not self.jobs[key.topic].flaws}
        # A shard that failed its comparison, or was killed during it, has written all its records too.
        flaws = self._compare({key: each for key, each in partitions.items() if not self._is_verified(key)})
        for key, served in count_served(cluster, partitions, session.progress).items():
            self.records_served[key.topic] += served.records
            if served.flaw:
                flaws[key] = served.flaw
        self._require_same_topics()
        ended = finish.end_jobs(session, [self.jobs[change.topic] for change in changes], flaws)
        self.jobs |= ended
        finish.require_no_flaws(changes, ended)

    def _restored(self, key: TopicPartition, written: Written) -> RestoredPartition:
        job, target = self.jobs[key.topic], self._changes[key.topic].target
        values = {**target.values, **target.borrow} if job.stage == WRITING else target.values
        had_fillers = key.partition in job.clean_ends
        return RestoredPartition(target.scans[key].source, written[key], job.producer_id, values, had_fillers)

    def _compare(self, partitions: Mapping[TopicPartition, RestoredPartition]) -> dict[TopicPartition, str]:
        if not self._options.verify_fully:
            return {}
        started, records = time.monotonic(), sum(each.source.records for each in partitions.values())
        meter = self._session.progress.meter("Verifying", records)
        differences = compare_records(self._session.cluster, partitions, meter, second_client=True)
        self.verify_seconds += time.monotonic() - started
        self.records_verified += records
        return differences

    def _verify_share(self, written: Written) -> list[TopicPartition]:
        """Spares the last shard from comparing these partitions. It counts them all the same."""
        if not self._options.verify_fully:
            return []
        # A flawed partition is reported as such at the end.
        partitions = {key: self._restored(key, written) for key, each in written.items() if not each.flaws}
        differences = self._compare(partitions).items()
        raise_all((f"{key}: {each}" for key, each in differences), ClusterError, "The restore differs from the backup")
        return list(partitions)

    def _is_verified(self, key: TopicPartition) -> bool:
        return key.partition in self.jobs[key.topic].verified

    def _journal_verified(self, keys: Collection[TopicPartition]) -> None:
        """Call with the names held."""
        if not keys:
            return
        with self._session.claims.hold(self._identities()):
            verified: dict[str, set[int]] = {}
            for key in self._still_writing(keys):
                verified.setdefault(key.topic, set(self.jobs[key.topic].verified)).add(key.partition)
            jobs = {name: replace(self.jobs[name], verified=sorted(numbers)) for name, numbers in verified.items()}
            write_jobs(self._session.journal, jobs.values())
            self.jobs.update(jobs)

    def _every_shard_is_back(self, claims: ExitStack) -> bool:
        """If so, all is held on return. A shard that is still at work asks the same when it is through."""
        subjects = self._partitions(self._keys)
        if not self._session.claims.busy().isdisjoint(subjects):
            return False
        claims.enter_context(self._session.claims.hold([*self._identities(), *subjects]))
        return not self._driver(self._keys).awaits_other_shards

    def _require_same_topics(self) -> None:
        now = read_topics(self._session.cluster, self._changes)
        if anew := [name for name, job in self.jobs.items() if name not in now or now[name].id != job.topic_id]:
            raise ClusterError(f"{listed(anew)} was deleted while it was being restored. Run the task again")
