"""kafka_records with `state: present`: make each key's latest value the one given."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from .._api.log import produce
from .._api.offsets import LATEST, partition_problem, read_offsets, read_ranges
from .._api.producer_ids import ProducerId, java_partitions, new_producer_id
from .._api.topics import select_topics
from .._batches import codecs
from .._batches.batches import HEADER_SIZE
from .._batches.records import Record, batch_header, build_batch
from .._client.routing import chunks, values
from .._engine.resource import Resource
from .._engine.session import Session
from .._errors import ClusterError, InputError, listed, raise_all
from .._model.configs import list_items
from .._model.topics import Topic, TopicPartition
from .._options.params import Params
from .._options.selection import Selection
from .._plan.plan import Plan
from .._protocol import codes
from .._protocol.codes import ItemResult
from .present_input import Seed, read_seeds
from .present_plan import KeyedTopic, Placed, WriteRecords, distinct, plan_writes
from .scanning import Span, scan, windows_from_the_end

_FIRST_WINDOW = 1024
_LARGEST_BATCH = 512 << 10


class SeedRecords(Resource[Sequence[KeyedTopic]]):
    def __init__(self, session: Session, params: Params) -> None:
        super().__init__(session)
        self._seeds: defaultdict[str | None, list[Seed]] = defaultdict(list)
        for seed in read_seeds(params):
            self._seeds[seed.topic].append(seed)
        own_topics = tuple(topic for topic in self._seeds if topic is not None)
        self._selection = Selection.from_params(params, default=None if None in self._seeds else Selection(own_topics))
        if strays := set(own_topics).difference(self._selection.choose(own_topics)):
            raise InputError(f"records names the topic {listed(sorted(strays))}, which the task does not choose")
        self._selection = self._selection._replace(names=(*self._selection.names, *own_topics))

    def read(self) -> Sequence[KeyedTopic]:
        topics = select_topics(self.session.cluster, self._selection, rights=True)
        placed = {name: self._place(topic) for name, topic in topics.items()}
        configs = self.session.read_configs(list(topics.values()), ("cleanup.policy", "max.message.bytes")).configs
        keys: defaultdict[TopicPartition, set[bytes]] = defaultdict(set)
        for name, items in placed.items():
            for item in items:
                keys[TopicPartition(name, item.partition)].add(item.seed.key)
        latest = self._latest_records(keys)
        return [
            KeyedTopic(
                topic,
                [
                    item._replace(latest=latest[TopicPartition(name, item.partition)].get(item.seed.key))
                    for item in placed[name]
                ],
                "compact" in list_items(configs[name]["cleanup.policy"].value or ""),
                int(configs[name]["max.message.bytes"].value or _LARGEST_BATCH),
                name not in self._selection.names,
            )
            for name, topic in topics.items()
        ]

    def _place(self, topic: Topic) -> list[Placed]:
        seeds = distinct(topic.name, [*self._seeds[None], *self._seeds[topic.name]])
        return list(map(Placed, seeds, java_partitions([seed.key for seed in seeds], len(topic.partitions))))

    def _latest_records(self, keys: Mapping[TopicPartition, set[bytes]]) -> dict[TopicPartition, dict[bytes, Record]]:
        """Reads from the end, and only as far back as some key is still unseen."""
        latest: dict[TopicPartition, dict[bytes, Record]] = {partition: {} for partition in keys}
        spans = self._decided_spans(keys)
        for windows in windows_from_the_end(spans, _FIRST_WINDOW, lambda at: len(latest[at]) == len(keys[at])):
            for partition, record in scan(self.session.cluster, windows):
                if record.key is not None and record.key in keys[partition]:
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
            outcomes: Mapping[TopicPartition, ItemResult[int]] = produce(
                self.session.cluster, {key: queue.pop(0) for key, queue in queues.items()}
            )
            queues = {key: queue for key, queue in queues.items() if queue or outcomes[key].code}
            written = {key.topic for key, outcome in outcomes.items() if not outcome.code}
            self.session.record_partly(changes[topic] for topic in sorted(written - begun))
            self.session.record(changes[topic] for topic in sorted(written - {key.topic for key in queues}))
            begun |= written
            values(outcomes, partition_problem("write to", "write"))

    def confirm(self, plan: Plan) -> None:
        """With acks=all, the leaders' answers were the confirmation."""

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
