"""The second opinion: set up and read back a cluster with confluent-kafka, which the modules' requests bypass."""

from __future__ import annotations

import contextlib
import logging
import time
import uuid
from dataclasses import dataclass

from confluent_kafka import (
    Consumer,
    KafkaError,
    KafkaException,
    Producer,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    ConfigSource,
    NewTopic,
    OffsetSpec,
    ResourceType,
)

from tests.localkafka import wire

from .acls import Acls
from .live import LiveConsumer, LiveProducer
from .waiting import eventually

TIMEOUT = 60
PROMPT = {
    "logger": logging.getLogger("librdkafka"),
    "allow.auto.create.topics": False,
    "retry.backoff.ms": 10,
    "reconnect.backoff.ms": 10,
    "topic.metadata.refresh.fast.interval.ms": 10,
    "enable.metrics.push": False,
}


@dataclass(frozen=True)
class Record:
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None
    headers: tuple[tuple[str, bytes | None], ...]
    timestamp: int

    @property
    def content(self):
        """All but the offset, which a restore may change."""
        return self.partition, self.key, self.value, self.headers, self.timestamp


def _only(futures):
    (future,) = futures.values()
    return future.result(TIMEOUT)


def _text(value):
    return str(value).lower() if isinstance(value, bool) else str(value)


class Client(Acls):
    """A super user's view of a cluster. `close` removes the topics, groups and ACLs whose names start with `prefix`."""

    def __init__(self, cluster, admin=None):
        self.cluster = cluster
        self.config = {**PROMPT, **cluster.client_config}
        self.admin = admin or AdminClient(self.config)
        self.prefix = f"t{uuid.uuid4().hex[:10]}-"
        self._names = 0
        self._added_acls = []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def name(self, label=None):
        """A name for a topic or group that no other test uses. The same label gives the same name."""
        self._names += 1
        return f"{self.prefix}{label or f'n{self._names}'}"

    def close(self):
        if self.cluster.settings.authorizer:
            self.remove_acls(*{*self._added_acls, *(acl for acl in self.acls() if self.prefix in acl.name)})
        topics = [name for name in self.topics() if self.prefix in name]
        listed = self.admin.list_consumer_groups().result(TIMEOUT).valid
        groups = [group.group_id for group in listed if self.prefix in group.group_id]
        deletions = [
            *(self.admin.delete_topics(topics).values() if topics else ()),
            *(self.admin.delete_consumer_groups(groups).values() if groups else ()),
        ]
        for deletion in deletions:
            # A group may still have members, and a cluster may have deletion switched off.
            with contextlib.suppress(KafkaException):
                deletion.result(TIMEOUT)

    # Topics

    def create_topic(self, name=None, *, partitions=1, replication_factor=1, config=None, assignment=None):
        """Create a topic, wait until it serves, and return its name."""
        name = name or self.name()
        shape = {"replica_assignment": assignment} if assignment else {"replication_factor": replication_factor}
        config = {key: _text(value) for key, value in (config or {}).items()}
        new = NewTopic(name, len(assignment or ()) or partitions, config=config, **shape)
        # With ZooKeeper, a deleted name stays taken for a moment after it has left the metadata.
        not_yet = (KafkaException,) if self.cluster.settings.zookeeper else ()
        eventually(lambda: _only(self.admin.create_topics([new])) is None, ignoring=not_yet)
        eventually(lambda: all(name in view and -1 not in view[name].values() for view in self._views(name)))
        self.watermarks(name)
        return name

    def delete_topic(self, name):
        _only(self.admin.delete_topics([name]))
        eventually(lambda: not any(self._views(name)))

    def _views(self, name):
        return [wire.metadata(address, (name,)).leaders for address in self.cluster.live_addresses()]

    def topics(self):
        return set(self.admin.list_topics(timeout=TIMEOUT).topics)

    def exists(self, name):
        return name in self.topics()

    def describe(self, name):
        """confluent-kafka's TopicDescription: `topic_id`, and `partitions` with `leader`, `replicas` and `isr`."""
        return _only(self.admin.describe_topics(TopicCollection([name])))

    def partitions(self, name):
        return sorted(self.admin.list_topics(name, timeout=TIMEOUT).topics[name].partitions)

    def configs(self, name):
        """Every effective value."""
        return {key: entry.value for key, entry in self._config_entries(name).items()}

    def overrides(self, name):
        own = ConfigSource.DYNAMIC_TOPIC_CONFIG.value
        return {key: entry.value for key, entry in self._config_entries(name).items() if entry.source == own}

    def _config_entries(self, name):
        return _only(self.admin.describe_configs([ConfigResource(ResourceType.TOPIC, name)]))

    def set_config(self, name, config):
        """Set overrides (None removes one) and wait until they show."""
        entries = [
            ConfigEntry(key, None, incremental_operation=AlterConfigOpType.DELETE)
            if value is None
            else ConfigEntry(key, _text(value), incremental_operation=AlterConfigOpType.SET)
            for key, value in config.items()
        ]
        resource = ConfigResource(ResourceType.TOPIC, name, incremental_configs=entries)
        _only(self.admin.incremental_alter_configs([resource]))
        wanted = {entry.name: entry.value for entry in entries}
        eventually(lambda: {**dict.fromkeys(wanted), **self.overrides(name)}.items() >= wanted.items())

    # Records

    def watermarks(self, name):
        """{partition: (log start, high watermark)}."""

        def offsets(spec):
            futures = self.admin.list_offsets({TopicPartition(name, number): spec for number in self.partitions(name)})
            return {place.partition: future.result(TIMEOUT).offset for place, future in futures.items()}

        def both():
            starts, ends = offsets(OffsetSpec.earliest()), offsets(OffsetSpec.latest())
            return {number: (starts[number], ends[number]) for number in sorted(starts)}

        return eventually(both, ignoring=(KafkaException, ValueError, KeyError))

    def count(self, name):
        """Offsets between the watermarks: the number of records, unless there are gaps or transaction markers."""
        return sum(end - start for start, end in self.watermarks(name).values())

    def delete_records(self, name, before, partition=0):
        _only(self.admin.delete_records([TopicPartition(name, partition, before)]))

    def producer(self, config=None):
        return Producer({**self.config, **(config or {})})

    def produce(self, name, records, *, codec="none", transaction=None, config=None, **fields):
        """Write records, and wait for the broker.

        `records` is a count, or a list of values or of mappings with `key`, `value`, `headers`, `timestamp` and
        `partition`; `fields` are their defaults. Records without a partition are dealt round in turn.
        `transaction` is "commit", "abort" or "open"; an open one is ended through the producer that is returned.
        """
        if isinstance(records, int):
            records = [{"key": f"key-{index}", "value": f"value-{index}"} for index in range(records)]
        # A long linger, cut short by the flush, keeps the batches the same from run to run.
        settings = {"compression.type": codec, "linger.ms": 1000, "queue.buffering.max.messages": 0}
        settings |= {"transactional.id": self.name()} if transaction else {"max.in.flight": 1}
        producer = self.producer({**settings, **(config or {})})
        partitions = len(eventually(lambda: producer.list_topics(name, TIMEOUT).topics[name].partitions))
        if transaction:
            producer.init_transactions(TIMEOUT)
            producer.begin_transaction()
        errors, last = [], {}

        def delivered(error, message):
            if error:
                errors.append(error)
            last[message.partition()] = message.offset()

        for index, record in enumerate(records):
            given = record if isinstance(record, dict) else {"value": record}
            message = {"partition": index % partitions, **fields, **given}
            producer.produce(name, **message, on_delivery=delivered)
        assert producer.flush(TIMEOUT) == 0
        assert not errors
        if transaction in ("commit", "abort"):
            getattr(producer, f"{transaction}_transaction")(TIMEOUT)
            # The coordinator confirms the end of a transaction before it has written the markers.
            eventually(lambda: all(self.watermarks(name)[number][1] > last[number] + 1 for number in last))
        return producer

    def consumer(self, config=None):
        defaults = {"enable.auto.commit": False, "auto.offset.reset": "earliest", "fetch.wait.max.ms": 20}
        return Consumer({**self.config, "group.id": self.name("reader"), **defaults, **(config or {})})

    def read(self, name, *, isolation="read_committed"):
        """Every record, ordered by partition and offset. Checksums are verified."""
        pending = set(self.watermarks(name))
        consumer = self.consumer({"isolation.level": isolation, "enable.partition.eof": True, "check.crcs": True})
        records, deadline = [], time.monotonic() + TIMEOUT
        with contextlib.closing(consumer):
            # Without the leaders known, librdkafka waits half a second before it asks for the first offsets.
            consumer.list_topics(name, TIMEOUT)
            consumer.assign([TopicPartition(name, number, -2) for number in pending])
            while pending:
                assert time.monotonic() < deadline, f"partitions {pending} of {name} never ended"
                if (message := consumer.poll(1)) is None:
                    continue
                deadline = time.monotonic() + TIMEOUT
                if not message.error():
                    records.append(_record(message))
                elif message.error().code() == KafkaError._PARTITION_EOF:
                    pending.discard(message.partition())
                else:
                    raise KafkaException(message.error())
        return sorted(records, key=lambda record: (record.partition, record.offset))

    def live_producer(self, name, **options):
        return LiveProducer(self, name, **options)

    # Groups, through a consumer: librdkafka's admin calls hang or abort while a coordinator loads or moves.

    def _in_group(self, group):
        # Under read_committed, asking for offsets would wait for the group's open transactions.
        return contextlib.closing(self.consumer({"group.id": group, "isolation.level": "read_uncommitted"}))

    def commit(self, group, name, offsets):
        """Commit {partition: offset} for a group without members."""
        places = [TopicPartition(name, number, offset) for number, offset in offsets.items()]
        with self._in_group(group) as consumer:
            eventually(
                lambda: not any(place.error for place in consumer.commit(offsets=places, asynchronous=False)),
                ignoring=(KafkaException,),
            )

    def committed(self, group, name):
        """{partition: offset}. Of a topic that is gone, the first 16 partitions are asked for."""
        places = [TopicPartition(name, number) for number in self.partitions(name) or range(16)]
        with self._in_group(group) as consumer:
            found = eventually(lambda: consumer.committed(places, TIMEOUT), ignoring=(KafkaException,))
        return {place.partition: place.offset for place in found if place.offset >= 0}

    def live_consumer(self, *names, group=None, **options):
        return LiveConsumer(self, names, group or self.name(), **options)


def _record(message):
    headers = tuple(message.headers() or ())
    return Record(
        message.partition(), message.offset(), message.key(), message.value(), headers, message.timestamp()[1]
    )
