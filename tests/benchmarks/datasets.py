"""The seeded topics. Each is written once, and kept with its digest."""

from __future__ import annotations

import functools
import json
import math
import random
from dataclasses import asdict, dataclass, replace

from confluent_kafka import Producer
from confluent_kafka.admin import OffsetSpec

from tests.support.waiting import eventually

from .replay import replay
from .topics import PATIENCE, expect

GIB = 1 << 30
_FIRST_TIMESTAMP = 1_735_689_600_000
_DAY_MS = 86_400_000
# Repeats, here and in a replay, lie megabytes apart: beyond the window of lz4 and of zstd at level 1.
_DISTINCT_VALUES = 100_003
_MOST_RECORDS_A_BLOCK, _RECORDS_A_TRANSACTION, _ONE_ABORTED_IN = 60_000, 3000, 10
_RECORD_BYTES = 330
_RECORDS_TO_REPLAY = 120_000


@dataclass(frozen=True)
class Dataset:
    name: str
    codec: str = "lz4"
    batch_bytes: int = 16_384
    """The producer's batch.size, which counts bytes before compression."""
    log_bytes: int = 0
    records: int = 0
    """Seeding goes on until both `log_bytes` and `records` are reached."""
    topics: int = 1
    partitions: int = 6
    one_a_batch: bool = False
    compacted: bool = False
    transactional: bool = False
    checked_tail: int | None = None
    """Compare only so many records at the end of each partition, and the count."""

    def scaled(self, scale):
        sizes = {name: math.ceil(getattr(self, name) * scale) for name in ("log_bytes", "records")}
        widths = {name: max(round(getattr(self, name) * scale), 6) for name in ("topics", "partitions")}
        return replace(self, **sizes, **{name: min(most, getattr(self, name)) for name, most in widths.items()})

    @property
    def prefix(self):
        return f"{self.name}."

    @property
    def names(self):
        return [f"{self.prefix}{number:04}" for number in range(self.topics)]


@dataclass(frozen=True)
class Seeded:
    dataset: Dataset
    records: int
    log_bytes: int
    digest: list


@functools.cache
def _values(count):
    """Order events of about 300 bytes."""
    chance = random.Random(1)
    words = ["".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=chance.randint(4, 9))) for _word in range(300)]
    events = (
        {
            "order_id": f"{chance.getrandbits(64):016x}",
            "customer_id": chance.randrange(100_000),
            "status": chance.choice(["created", "paid", "packed", "shipped", "delivered"]),
            "currency": chance.choice(["EUR", "USD", "GBP"]),
            "amount": chance.randrange(50_000) / 100,
            "items": [{"sku": f"SKU-{chance.randrange(5000):05}", "quantity": chance.randint(1, 5)} for _ in "12"],
            "shipping": {"city": chance.choice(words), "method": chance.choice(["standard", "express"])},
            "channel": chance.choice(["web", "mobile", "store"]),
            "note": " ".join(chance.choices(words, k=6)),
        }
        for _event in range(count)
    )
    return [json.dumps(event, separators=(",", ":")).encode() for event in events]


class Seeder:
    def __init__(self, topics, dataset, written=0):
        self.written = written
        self._dataset = dataset
        self._places = [(name, number) for name in dataset.names for number in range(dataset.partitions)]
        self._chance = random.Random(2)
        self._key = written
        self._values = _values(min(dataset.records + dataset.log_bytes, _DISTINCT_VALUES))
        self._producer = Producer(
            {
                **topics.cluster.client_config,
                "compression.type": dataset.codec,
                "batch.size": dataset.batch_bytes,
                "batch.num.messages": 1 if dataset.one_a_batch else 100_000,
                "linger.ms": 200,
                "log_level": 3,
                "enable.idempotence": not dataset.one_a_batch,
                "retries": 0 if dataset.one_a_batch else 100,
                **({"transactional.id": dataset.name} if dataset.transactional else {}),
            }
        )
        self._producer.list_topics(timeout=PATIENCE)
        if dataset.transactional:
            self._producer.init_transactions(PATIENCE)

    def write(self, count):
        while count > 0:
            block = min(count, _RECORDS_A_TRANSACTION if self._dataset.transactional else _MOST_RECORDS_A_BLOCK)
            if self._dataset.transactional:
                self._write_transaction(block)
            else:
                self._write_block(block)
            count -= block

    def roll_segments(self):
        """The cleaner leaves the newest segment alone, and a record from over a week later starts another."""
        self._write_block(len(self._places), later_ms=8 * _DAY_MS)

    def _write_transaction(self, count):
        self._producer.begin_transaction()
        self._write_block(count)
        if self.written // _RECORDS_A_TRANSACTION % _ONE_ABORTED_IN == 2:
            self._producer.abort_transaction(PATIENCE)
        else:
            self._producer.commit_transaction(PATIENCE)

    def _write_block(self, count, later_ms=0):
        """A partition's records are a millisecond apart. To be compacted, every other one has its neighbour's key."""
        produce, values, each = self._producer.produce, self._values, -(-count // len(self._places))
        first_time = _FIRST_TIMESTAMP + self.written // len(self._places) + later_ms
        for topic, partition in self._places:
            for index in range(each):
                self._key += not self._dataset.compacted or self._chance.getrandbits(1)
                value = values[(self.written + index) % len(values)]
                produce(topic, value, b"%010d" % self._key, partition, timestamp=first_time + index)
            self.written += each
        expect("Records left unsent", self._producer.flush(PATIENCE), 0)


def seeded(bench, dataset):
    topics, dataset = bench.data_kafka, dataset.scaled(bench.scale)
    note = bench.folder / f"{dataset.prefix}json"
    known = json.loads(note.read_text()) if note.exists() else {}
    if known.get("dataset") != asdict(dataset) or topics.names(dataset.prefix) != dataset.names:
        print(f"  seeding {dataset.name}", flush=True)
        note.unlink(missing_ok=True)
        _seed(topics, dataset)
        known = asdict(described(topics, dataset))
        note.write_text(json.dumps(known))
    return Seeded(**{**known, "dataset": dataset})


def described(topics, dataset):
    digest = topics.digest(dataset.names, dataset.checked_tail)
    records = topics.count(dataset.names) if dataset.checked_tail else digest[0]
    expect(f"Whether {dataset.name} has records", records > 0, True)
    return Seeded(dataset, records, topics.size(dataset.names), digest)


def _seed(topics, dataset):
    topics.delete(dataset.prefix)
    compaction = {"cleanup.policy": "compact", "min.cleanable.dirty.ratio": "0"}
    topics.create(
        dataset.names, dataset.partitions, {"retention.ms": "-1", **(compaction if dataset.compacted else {})}
    )
    seeder = Seeder(topics, dataset)
    if dataset.topics == 1 and not (dataset.compacted or dataset.transactional):
        seeder.write(min(dataset.records + dataset.log_bytes // _RECORD_BYTES, _RECORDS_TO_REPLAY))
        replay(topics, dataset.names[0], dataset.log_bytes, dataset.records)
    else:
        seeder.write(dataset.records)
    while (missing := dataset.log_bytes - topics.size(dataset.names)) > 0:
        seeder.write(max(missing // _RECORD_BYTES, min(dataset.log_bytes // 1000, _MOST_RECORDS_A_BLOCK), 6))
    if dataset.compacted:
        seeder.roll_segments()
        checkpoint = topics.cluster.log_dirs()[0] / "cleaner-offset-checkpoint"
        ends = topics.offsets(dataset.names, OffsetSpec.latest())
        cleaned = {f"{topic} {partition} {end - 1}" for (topic, partition), end in ends.items()}
        eventually(lambda: cleaned <= set(checkpoint.read_text().splitlines()), timeout=PATIENCE)
