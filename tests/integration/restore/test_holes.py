"""Making the holes of a log costs no record, and leaves no filler."""

from __future__ import annotations

import signal

import pytest

from tests.localkafka.cluster import Cluster
from tests.support import shapes
from tests.support.backups import resume, wait_until_stopped
from tests.support.hooks import SignalAtWrite
from tests.support.restores import AtBatch, Setting, Several, codecs_of, days_ago
from tests.support.shapes import assert_same, state_of

ORIGINAL = {"offsets": "original"}
ABANDON = {"abandon": True, "allow": ["data_loss"]}
# As on a replica that takes the record after the last filler before its log has the borrowed segment.ms.
SEGMENT_STAYS_OPEN = Setting("offsets.original.cleaning", "_WHILE_CLEANING", {"cleanup.policy": "compact"})


@pytest.fixture
def copying(client, saved):
    def options(topic):
        copy = client.name()
        return copy, {**saved(topic), **ORIGINAL, "rename": {topic: copy}}

    return options


def test_a_hole_behind_repeated_keys_is_not_left_to_the_cleaner(client, saved, run_module, folder):
    topic, copy = shapes.compacted(client), client.name()
    client.set_config(topic, {"cleanup.policy": "delete"})
    now = days_ago(0)
    keys = [
        {"key": f"again{n % 6}", "value": str(n), "timestamp": now + (9**9 if n % 6 == 3 else 10)} for n in range(204)
    ]
    client.set_config(topic, {"message.timestamp.after.max.ms": 10**10})
    client.produce(topic, keys, partition=0)
    records, watermarks = state_of(client, topic)
    args = {**saved(topic), **ORIGINAL, "rename": {topic: copy}, "skip_records": [{"from_time": now + 10**6}]}
    run_module.ok("kafka_restore", args)
    assert_same(client, copy, ([each for each in records if each.key != b"again3"], watermarks))
    assert codecs_of(client, copy) == {0}


@pytest.mark.long
def test_many_aborted_records_in_two_shards_and_on_a_broker_that_forgets_producers(client_of, run_module, folder):
    with Cluster("4.4", properties={"producer.id.expiration.check.interval.ms": "50"}) as cluster:
        client = client_of(cluster)
        topic = client.create_topic(partitions=2)
        for ending, count in [("commit", 4), ("abort", 120)] * 10:
            how = {"transaction": ending, "config": {"transactional.id": topic}}
            client.produce(topic, count, timestamp=days_ago(2), **how)
        before, args = state_of(client, topic), {"storage": folder, "topics": topic}
        run_module.ok("kafka_backup", args, cluster=cluster)
        client.delete_topic(topic)
        args |= {"backup_id": "latest", **ORIGINAL, "max_rate": "2kB"}
        for shard in ("1/2", "2/2"):
            result = run_module.ok("kafka_restore", {**args, "shard": shard}, cluster=cluster)
            assert "AddPartitionsToTxn" not in result["requests"]
        assert result["complete"]
        assert_same(client, topic, before)


@pytest.mark.parametrize(
    ("shape", "kill"),
    [
        (shapes.truncated, SignalAtWrite(1, "before", "DeleteRecords")),
        (shapes.compacted, SignalAtWrite(3, "before", "IncrementalAlterConfigs")),
    ],
)
def test_an_abandoned_restore_leaves_no_filler(client, copying, run_module, converges, shape, kill):
    topic = shape(client)
    copy, args = copying(topic)
    assert run_module("kafka_restore", args, hook=kill)["killed"]
    left = client.read(copy, isolation="read_uncommitted")
    records = [each for each in left if each.key or each.value]
    result = converges("kafka_restore", {**args, **ABANDON})
    assert f"fillers: {len(left) - len(records)}\n" in result["diff"][0]["before"]
    assert client.read(copy, isolation="read_uncommitted") == records
    assert client.overrides(copy) == client.overrides(topic)


@pytest.mark.long
@pytest.mark.parametrize("key", ["stranger", None])
def test_fillers_behind_a_foreign_record_are_removed_only_if_it_stays(client, copying, run_module, refused, key):
    copy, args = copying(shapes.truncated(client))
    task = run_module.start("kafka_restore", {**args, "partition_ids": [0]}, hook=AtBatch(1, "before", signal.SIGSTOP))
    wait_until_stopped(task)
    client.produce(copy, [{"key": key, "value": "v", "timestamp": days_ago(1)}], partition=0)
    assert "took an offset" in resume(task)["msg"]
    if key:
        run_module.ok("kafka_restore", {**args, **ABANDON})
        assert [each.key for each in client.read(copy, isolation="read_uncommitted")] == [b"stranger"]
    else:
        refused({**args, **ABANDON}, "would also remove records")


def test_a_restore_whose_fillers_stay_in_the_active_segment_is_finished_by_a_rerun(
    client, copying, run_module, converges
):
    topic = shapes.compacted(client)
    copy, args = copying(topic)
    run_module.fail("kafka_restore", args, "did not close their segment", hook=SEGMENT_STAYS_OPEN)
    converges("kafka_restore", args)
    assert_same(client, copy, state_of(client, topic))
    assert client.overrides(copy) == client.overrides(topic)


@pytest.mark.long
def test_a_merge_whose_fillers_stay_in_the_active_segment_keeps_the_live_records(client, saved, run_module):
    topic = shapes.compacted(client)
    records, args = client.read(topic), {**saved(topic), "on_conflict": "merge"}
    client.delete_topic(topic)
    client.create_topic(topic, partitions=2)
    client.produce(topic, [{"key": "live", "value": "v"}], partition=0)
    run_module.fail("kafka_restore", args, "did not close their segment", hook=SEGMENT_STAYS_OPEN)
    run_module.ok("kafka_restore", args)
    found = client.read(topic, isolation="read_uncommitted")
    assert [each for each in found if each.key != b"live"] == records
    assert len(found) == len(records) + 1


def test_the_segment_time_is_in_force_before_the_cleaner_is_let_in(client, copying, run_module):
    topic = shapes.compacted(client)
    copy, args = copying(topic)
    assert run_module("kafka_restore", args, hook=SignalAtWrite(4, "before", "IncrementalAlterConfigs"))["killed"]
    assert client.overrides(copy).items() >= {"segment.ms": "1", "cleanup.policy": "delete"}.items()
    run_module.ok("kafka_restore", args)
    assert_same(client, copy, state_of(client, topic))


@pytest.mark.long
def test_fillers_that_the_cleaner_leaves_fail_the_task_until_it_has_run(client, copying, run_module):
    topic = shapes.compacted(client)
    copy, args = copying(topic)
    idle = [
        Setting("offsets.original.cleaning", "_LEAST_SECONDS", 0),
        Setting("offsets.original.cleaning", "_WHILE_CLEANING", {"segment.ms": "1"}),
    ]
    run_module.fail("kafka_restore", {**args, "timeout": 5}, "may still hold fillers", hook=Several(*idle))
    assert "DeleteTopics" not in run_module.ok("kafka_restore", args)["requests"]
    assert_same(client, copy, state_of(client, topic))
