"""kafka_records with `state: present`: make each key's latest value the one given."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from .._api.log import PRODUCE, produce
from .._api.offsets import LATEST, LEADER_RETRIES, partition_problem, read_offsets, read_ranges
from .._api.producer_ids import INIT_PRODUCER_ID, ProducerId, java_partitions, new_producer_id
from .._api.topics import select_topics
from .._batches import codecs
from .._batches.batches import HEADER_SIZE
from .._batches.records import Record, batch_header, build_batch
from .._client.routing import chunks, values
from .._engine.resource import Resource
from .._engine.session import Session
from .._errors import ClusterError, listed, raise_all
from .._model.configs import list_items
from .._model.topics import TopicPartition
from .._options.params import Params
from .._plan.plan import Plan
from .._protocol import codes
from .._protocol.codes import ItemResult
from .present_input import Seed, SeedOptions
from .present_plan import KeyedTopic, Placed, WriteRecords, distinct, place, plan_writes, shown
from .scanning import Span, scan, windows_from_the_end

_FIRST_WINDOW = 1024
_LARGEST_BATCH = 512 << 10


Latest = dict[TopicPartition, dict[bytes, Record]]


class SeedRecords(Resource[Sequence[KeyedTopic]]):
    def __init__(self, session: Session, params: Params) -> None:
        super().__init__(session)
        self._options = SeedOptions.parse(params)
        self._read_up_to: dict[TopicPartition, int] = {}

    def read(self) -> Sequence[KeyedTopic]:
        selection = self._options.selection
        topics = select_topics(self.session.cluster, selection, rights=True)
        seeds = {name: distinct(name, self._options.seeds_of(name)) for name in topics}
        configs = self.session.read_configs(list(topics.values()), ("cleanup.policy", "max.message.bytes")).configs
        spans = self._decided_spans([key for name in topics if seeds[name] for key in topics[name].topic_partitions])
        self._read_up_to = {key: span.end for key, span in spans.items()}
        latest = self._latest_records(spans, seeds)
        return [
            KeyedTopic(
                topic,
                place(
                    seeds[name],
                    java_partitions([seed.key for seed in seeds[name]], len(topic.partitions)),
                    {key.partition: latest.get(key, {}) for key in topic.topic_partitions},
                ),
                "compact" in list_items(configs[name]["cleanup.policy"].value or ""),
                int(configs[name]["max.message.bytes"].value or _LARGEST_BATCH),
                name not in selection.names,
            )
            for name, topic in topics.items()
        ]

    def _latest_records(self, spans: Mapping[TopicPartition, Span], seeds: Mapping[str, Sequence[Seed]]) -> Latest:
        """Any partition may hold any key. Each is read from its end, as far back as some key is still unseen."""
        keys = {topic: {seed.key for seed in its_seeds} for topic, its_seeds in seeds.items()}
        every_key = set[bytes]().union(*keys.values())
        latest: Latest = {partition: {} for partition in spans}
        for windows in windows_from_the_end(spans, _FIRST_WINDOW, lambda at: len(latest[at]) == len(keys[at.topic])):
            for partition, record in scan(self.session.cluster, windows, keys=every_key):
                if record.key is not None and record.key in keys[partition.topic]:
                    seen = latest[partition].get(record.key)
                    if seen is None or seen.offset < record.offset:
                        latest[partition][record.key] = record
        return latest

    def _decided_spans(self, partitions: Collection[TopicPartition]) -> dict[TopicPartition, Span]:
        """An open transaction hides all behind it, our own last run's records too, so wait for it to end."""
        cluster = self.session.cluster
        ranges = read_ranges(cluster, partitions)
        undecided = [key for key, log in ranges.items() if log.stable < log.end]
        for _attempt in cluster.backoff():
            stable = read_offsets(cluster, undecided, LATEST, committed=True)
            undecided = [key for key in undecided if stable[key] < ranges[key].end]
            if not undecided:
                return {key: Span(log.start, log.end) for key, log in ranges.items()}
        raise ClusterError(
            f"Cannot tell the latest values in {listed(undecided)}: a transaction stayed open for "
            f"{cluster.settings.timeout:g} s (the timeout option). kafka_transaction_info shows whose it is"
        )

    def plan(self, state: Sequence[KeyedTopic]) -> Plan:
        return plan_writes(state, self.session.settings.journal_topic)

    def validate(self, plan: Plan) -> None:
        self.session.cluster.require(PRODUCE, INIT_PRODUCER_ID)
        raise_all(
            (
                f"Cannot {change}: {codes.missing_right('write', 'topic', change.topic)}"
                for change in plan.of(WriteRecords)
                if change.target.topic.lacks("write")
            ),
            ClusterError,
        )

    def apply(self, plan: Plan) -> None:
        """One batch in flight a partition, from an idempotent producer, so that a retry doubles nothing."""
        changes = {change.topic: change for change in plan.of(WriteRecords)}
        producer = new_producer_id(self.session.cluster)
        queues = {key: queue for change in changes.values() for key, queue in _batches(change, producer).items()}
        begun: set[str] = set()
        while queues:
            outcomes = self._produce({key: queue.pop(0) for key, queue in queues.items()}, changes)
            queues = {key: queue for key, queue in queues.items() if queue or outcomes[key].code}
            written = {key.topic for key, outcome in outcomes.items() if not outcome.code}
            self.session.record_partly(changes[topic] for topic in sorted(written - begun))
            self.session.record(changes[topic] for topic in sorted(written - {key.topic for key in queues}))
            begun |= written
            values(outcomes, partition_problem("write to", "write"))

    def _produce(
        self, batches: Mapping[TopicPartition, bytes], changes: Mapping[str, WriteRecords]
    ) -> dict[TopicPartition, ItemResult[int]]:
        """Produce goes by name, so the topics' ids are checked before each attempt."""
        cluster = self.session.cluster
        outcomes: dict[TopicPartition, ItemResult[int]] = {}
        for _attempt in cluster.backoff():
            self.session.require_same_topics({key.topic: changes[key.topic].topic_id for key in batches})
            outcomes |= produce(cluster, batches, retry_on=())
            batches = {key: batch for key, batch in batches.items() if outcomes[key].code in LEADER_RETRIES}
            if not batches:
                break
        return outcomes

    def confirm(self, plan: Plan) -> None:
        """Reads all that has come since the plan, in every partition, as others may write these keys too."""
        changes = plan.of(WriteRecords)
        spans = self._decided_spans([key for change in changes for key in change.target.topic.topic_partitions])
        since = {key: Span(max(span.start, self._read_up_to[key]), span.end) for key, span in spans.items()}
        seeds = {change.topic: [item.seed for item in change.target.placed] for change in changes}
        latest = self._latest_records(since, seeds)
        self.session.require_same_topics({change.topic: change.topic_id for change in changes})
        by_key = {topic: {seed.key: seed for seed in its_seeds} for topic, its_seeds in seeds.items()}
        ended, replaced = list[str](), list[str]()
        for partition, records in latest.items():
            for key, record in records.items():
                seed = by_key[partition.topic][key]
                if not Placed(seed, partition.partition, record).holds:
                    (ended if seed.value is None else replaced).append(f"{shown(key)} in {partition}")
        if replaced:
            self.session.warn(f"Another producer has also just written the key {listed(replaced)}")
        if ended:
            raise ClusterError(
                f"The tombstones were written, but another producer has written the key {listed(ended)} again. "
                "Stop that producer, and run the task again"
            )

    def report(self, state: Sequence[KeyedTopic], plan: Plan) -> Mapping[str, object]:
        return {"records_written": sum(len(change.target.placed) for change in plan.of(WriteRecords))}


def _batches(change: WriteRecords, producer: ProducerId) -> dict[TopicPartition, list[bytes]]:
    seeds: defaultdict[TopicPartition, list[Seed]] = defaultdict(list)
    for item in change.target.placed:
        seeds[TopicPartition(change.topic, item.partition)].append(item.seed)
    room = min(change.target.largest_batch, _LARGEST_BATCH) - HEADER_SIZE
    now = int(time.time() * 1000)
    queues: defaultdict[TopicPartition, list[bytes]] = defaultdict(list)
    for key, alike in seeds.items():
        sequence = 0
        for chunk in chunks(alike, room, lambda seed: seed.most_bytes):
            records = [Record(index, now, seed.key, seed.value, seed.headers or ()) for index, seed in enumerate(chunk)]
            body = build_batch(records)[HEADER_SIZE:]
            header = batch_header(
                body,
                codec=codecs.NONE,
                count=len(chunk),
                base_time=now,
                max_time=now,
                producer_id=producer.id,
                epoch=producer.epoch,
                sequence=sequence,
            )
            queues[key].append(header + body)
            sequence += len(chunk)
    return queues
