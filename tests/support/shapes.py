"""Topics of every shape that a restore to original offsets must bring back, and what to compare of them."""

from __future__ import annotations

import random
import time

from .waiting import eventually

COMPACTED = {"cleanup.policy": "compact"}
_EAGER_CLEANER = {"segment.ms": "50", "min.cleanable.dirty.ratio": "0.0"}


def state_of(client, topic):
    """All that a consumer with its own offsets depends on."""
    return client.read(topic), client.watermarks(topic)


def assert_same(client, topic, expected):
    records, watermarks = expected
    assert client.watermarks(topic) == watermarks
    assert client.read(topic) == records
    assert client.read(topic, isolation="read_uncommitted") == records


def plain(client, **options):
    topic = client.create_topic(partitions=2, **options)
    client.produce(topic, 300, codec="lz4")
    return topic


def truncated(client, **options):
    topic = client.create_topic(partitions=3, **options)
    client.produce(topic, 300)
    client.delete_records(topic, 37, 0)
    client.delete_records(topic, 100, 1)
    return topic


def transactional(client, **options):
    topic = client.create_topic(partitions=2, **options)
    for ending, count in (("commit", 20), ("abort", 8), ("commit", 2), ("commit", 30), ("abort", 4)):
        client.produce(topic, count, transaction=ending, config={"transactional.id": topic})
    client.delete_records(topic, 3, 0)
    return topic


def compacted(client, transaction=None, **options):
    """Cleaned once, with a tombstone; then a tail in which keys repeat, which no cleaner has seen."""
    topic, chance = client.create_topic(partitions=2, config=COMPACTED, **options), random.Random(1)
    how = {"transaction": transaction, "config": {"transactional.id": topic}} if transaction else {}

    def keyed(count, keys):
        return [{"key": f"k{chance.randrange(keys)}", "value": str(chance.random())} for _ in range(count)]

    client.produce(topic, [{"key": "first", "value": "stays", "partition": 0}], **how)
    for _round in range(3):
        client.produce(topic, keyed(200, 60), **how)
    client.produce(topic, [{"key": "k1", "value": None, "partition": 0}], **how)
    client.set_config(topic, _EAGER_CLEANER)
    time.sleep(0.1)

    def roll():
        client.produce(topic, [{"key": "roll", "value": "v"}] * 2, **how)
        return eventually(lambda: len(client.read(topic)) < 130, timeout=20)

    # A busy leader may get the first of these before the config.
    eventually(roll, ignoring=(AssertionError,))
    client.set_config(topic, dict.fromkeys(_EAGER_CLEANER) | {"min.compaction.lag.ms": "3600000"})
    client.produce(topic, keyed(20, 3), **how)
    return topic


def compacted_in_transactions(client, **options):
    return compacted(client, "commit", **options)


SHAPES = [plain, truncated, transactional, compacted, compacted_in_transactions]
