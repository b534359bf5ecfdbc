"""The cost of a restore follows its bytes, not its topics or batches."""

from __future__ import annotations

import pytest

from tests.support.backups import noise
from tests.support.restores import Distant, days_ago


def test_one_record_batches_are_merged(client, saved, run_module):
    topic, copy = client.create_topic(), client.name()
    client.produce(topic, 1000, config={"batch.num.messages": 1, "max.in.flight": 5})
    result = run_module.ok("kafka_restore", {**saved(topic), "rename": {topic: copy}})
    assert result["requests"]["Produce"] < 30
    assert client.read(copy) == client.read(topic)


def test_larger_batches_are_merged_for_a_distant_broker(client, saved, run_module):
    topic, copy = client.create_topic(), client.name()
    client.produce(topic, 9000, config={"batch.num.messages": 300})
    result = run_module.ok("kafka_restore", {**saved(topic), "rename": {topic: copy}}, hook=Distant(0.01))
    assert result["requests"]["Produce"] < 30
    assert client.read(copy) == client.read(topic)


@pytest.mark.parametrize("max_rate", [None, "2MB"])
def test_small_partitions_are_restored_beside_a_large_one_and_those_with_holes(client, saved, run_module, max_rate):
    """Only the small ones without holes have their batches made before the job begins."""
    topic, copy = client.create_topic(partitions=6), client.name()
    for partition, count in enumerate([1, 700, 1500, 20]):
        client.produce(topic, noise(count), partition=partition)
    client.delete_records(topic, 5, partition=3)
    client.produce(topic, 20, partition=4, transaction="commit")
    args = {**saved(topic), "rename": {topic: copy}, "offsets": "original", "max_rate": max_rate}
    assert run_module.ok("kafka_restore", args)["records_restored"] == 2236
    assert client.read(copy) == client.read(topic)


def test_no_config_is_borrowed_where_none_could_do_harm(client, saved, run_module):
    topic, copy = client.create_topic(config={"retention.ms": "-1"}), client.name()
    client.produce(topic, [{"value": "v", "timestamp": days_ago(400)}])
    result = run_module.ok("kafka_restore", {**saved(topic), "rename": {topic: copy}})
    assert "IncrementalAlterConfigs" not in result["requests"]
    assert client.read(copy) == client.read(topic)


@pytest.mark.long
def test_many_topics_and_groups_share_their_requests(client, run_module, folder):
    topics = [client.name() for _ in range(200)]
    run_module.ok("kafka_topic", {"topics": topics, "partitions": 1})
    producer = client.producer()
    for topic in topics:
        producer.produce(topic, topic)
    assert producer.flush(120) == 0
    for topic in topics[:40]:
        client.commit(client.name(), topic, {0: 1})
    run_module.ok("kafka_backup", {"storage": folder, "topics": topics})
    args = {"storage": folder, "backup_id": "latest", "rename_prefix": "copy-", "verify": "full"}
    result = run_module.ok("kafka_restore", {**args, "consumer_groups": True})
    assert result["records_verified"] == 200
    assert result["requests"]["OffsetCommit"] == 40
    assert result["requests"]["Produce"] < 40
