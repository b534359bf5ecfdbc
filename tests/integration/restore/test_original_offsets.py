"""`offsets: original`, and what `offsets: new` says of the offsets that it moves."""

from __future__ import annotations

import importlib
import json
import signal

import pytest
from ansible_collections.failsafe.kafka.plugins.filter.translate_offset import translate_offset
from confluent_kafka import TopicPartition

from tests.support import shapes
from tests.support.backups import resume, wait_until_stopped
from tests.support.environment import ROOT, UTILS
from tests.support.groups import connect
from tests.support.hooks import SignalAtWrite
from tests.support.pauses import PausedAfter
from tests.support.restores import AtBatch, Setting
from tests.support.shapes import assert_same, state_of
from tests.support.waiting import eventually

ORIGINAL = {"offsets": "original"}


BARE_MARKERS = Setting("_api.markers", "MOST_MARKERS_BY_TRANSACTIONS", 0)


@pytest.mark.core
@pytest.mark.parametrize("shape", shapes.SHAPES)
def test_every_record_returns_at_its_offset(client, saved, converges, shape):
    topic = shape(client)
    client.commit(group := client.name("group"), topic, {0: 40})
    before, configs, args = state_of(client, topic), client.overrides(topic), saved(topic)
    client.delete_topic(topic)
    result = converges("kafka_restore", {**args, **ORIGINAL, "verify": "full"})
    assert_same(client, topic, before)
    assert (client.overrides(topic), client.committed(group, topic)[0]) == (configs, min(40, before[1][0][1]))
    assert (result["records_restored"], result["offset_map"], result["warnings"]) == (len(before[0]), {topic: {}}, [])
    assert "WriteTxnMarkers" not in result["requests"] or result["requests"]["WriteTxnMarkers"] == 1  # It only asked.
    assert ("stays inexact" in result["diff"][0]["after"]) == ("transaction" in shape.__name__)


def test_a_seek_by_time_in_a_compacted_topic_lands_where_it_did(client, copy_of):
    topic = shapes.compacted(client)
    copy, consumer = copy_of(topic, **ORIGINAL), client.consumer()
    for stamp in {record.timestamp for record in client.read(topic)}:
        old, new = consumer.offsets_for_times([TopicPartition(name, 0, stamp) for name in (topic, copy)], 10)
        assert old.offset == new.offset
    consumer.close()


@pytest.mark.min_kafka("3.0")
def test_many_holes_get_bare_markers(client, saved, run_module):
    topic, copy = shapes.transactional(client), client.name()
    client.produce(topic, 5000, transaction="abort")
    client.produce(topic, 2)
    result = run_module.ok("kafka_restore", {**saved(topic), **ORIGINAL, "rename": {topic: copy}})
    assert "AddPartitionsToTxn" not in result["requests"]
    assert_same(client, copy, state_of(client, topic))


@pytest.mark.parametrize("shape", [shapes.truncated, shapes.transactional, shapes.compacted])
def test_in_shards(client, saved, run_module, shape):
    topic, copy = shape(client), client.name()
    args = {**saved(topic), **ORIGINAL, "rename": {topic: copy}, "verify": "full"}
    tasks = [run_module.start("kafka_restore", {**args, "shard": f"{number}/3"}) for number in (1, 2, 3)]
    results = [task.wait() for task in tasks]
    assert [result.get("msg") for result in results if result["failed"]] == []
    assert any(result["complete"] for result in results)
    assert_same(client, copy, state_of(client, topic))


def test_from_a_backup_of_format_1(client, run_module):
    sample, copy = ROOT / "tests/samples/archive-format-1", client.name()
    args = {"storage": sample, "backup_id": "latest", "topics": "orders", "rename": {"orders": copy}}
    run_module.ok("kafka_restore", {**args, **ORIGINAL, "replication_factor": 1, "config": {"retention.ms": -1}})
    expected = [json.loads(line) for line in (sample / "expected.jsonl").read_text().splitlines()]
    places = [(partition, offset) for topic, partition, offset, *_rest in expected if topic == "orders"]
    assert [(record.partition, record.offset) for record in client.read(copy)] == places


def test_a_time_window_keeps_the_offsets_of_what_it_takes_and_the_end(client, copy_of):
    topic = client.create_topic(config={"retention.ms": -1})
    client.produce(topic, [{"value": "v", "timestamp": 1_700_000_000_000 + time} for time in (1, 5, 9, 2, 6, 7, 20)])
    copy = copy_of(topic, **ORIGINAL, from_time=1_700_000_000_005, until_time=1_700_000_000_009)
    assert ([record.offset for record in client.read(copy)], client.watermarks(copy)) == ([1, 2, 4, 5], {0: (1, 7)})


def test_a_far_start_is_reached_in_few_requests_and_a_farther_one_is_refused(client, saved, run_module, refused):
    topic, copy = client.create_topic(), client.name()
    client.produce(topic, ["x"] * 200_000, codec="zstd")
    client.delete_records(topic, 199_990)
    args = {**saved(topic), **ORIGINAL, "rename": {topic: copy}}
    assert refused(args, "199,990 fillers", hook=Setting("_plan.offset_cost", "MOST_BYTES", 1000)) == ["fillers"]
    result = run_module.ok(
        "kafka_restore", {**args, "allow": ["fillers"]}, hook=Setting("_plan.offset_cost", "MOST_BYTES", 1000)
    )
    assert result["requests"]["Produce"] < 25
    assert_same(client, copy, state_of(client, topic))


def test_refused_where_the_offsets_cannot_be_had(client, saved, refused, user):
    topic, used = shapes.transactional(client), client.create_topic(partitions=2)
    client.produce(used, 20)
    args = {**saved(topic), **ORIGINAL}
    refused({**args, "rename": {topic: used}, "on_conflict": "append"}, "so the restored records cannot get their")
    for partition in (0, 1):
        client.delete_records(used, 10, partition)
    refused({**args, "rename": {topic: used}}, "its log is past the first offset")
    args |= {"rename": {topic: client.name()}, "journal_topic": client.name("journal")}
    limited = user().grant("all", client.prefix, prefixed=True).grant("read", group=client.prefix, prefixed=True)
    refused(args, "write on the transactional ids that begin with", cluster=limited)


def test_the_ordinary_protocol_needs_no_right_on_the_cluster(client, saved, run_module, user):
    topic, copy = shapes.transactional(client), client.name()
    limited = user().grant("all", client.prefix, group=client.prefix, transactional_id=client.prefix, prefixed=True)
    args = {**saved(topic), **ORIGINAL, "rename": {topic: copy}, "journal_topic": client.name("journal")}
    run_module.ok("kafka_restore", args, cluster=limited, hook=BARE_MARKERS)
    assert_same(client, copy, state_of(client, topic))


@pytest.mark.parametrize(
    ("shape", "kill"),
    [
        (shapes.truncated, SignalAtWrite(1, "after", "DeleteRecords")),
        (shapes.transactional, SignalAtWrite(3, "after", "AddPartitionsToTxn")),
        (shapes.compacted, AtBatch(2)),
        (shapes.compacted, SignalAtWrite(3, "before", "IncrementalAlterConfigs")),
    ],
)
def test_a_rerun_finishes_exactly(client, saved, run_module, shape, kill):
    topic, copy = shape(client), client.name()
    args = {**saved(topic), **ORIGINAL, "rename": {topic: copy}}
    assert run_module("kafka_restore", args, hook=kill)["killed"]
    run_module.ok("kafka_restore", {**args, "verify": "full"})
    assert_same(client, copy, state_of(client, topic))
    assert client.overrides(copy) == client.overrides(topic)


@pytest.mark.parametrize("between_runs", [False, True])
def test_a_strangers_write_is_noticed_and_kept(client, saved, run_module, refused, between_runs):
    topic = shapes.truncated(client)
    (before, _watermarks), args = state_of(client, topic), {**saved(topic), **ORIGINAL}
    client.delete_topic(topic)
    pause = SignalAtWrite(1, "before", "DeleteRecords", signal.SIGKILL if between_runs else signal.SIGSTOP)
    task = run_module.start("kafka_restore", args, hook=pause)
    task.wait() if between_runs else wait_until_stopped(task)
    client.produce(topic, ["stranger"], partition=0)
    if not between_runs:
        assert resume(task)["problems"][0]["ways_on"][0]["set"] == {"on_conflict": "merge"}
    refused(args, "another producer wrote to it")
    run_module.ok("kafka_restore", {**args, "on_conflict": "merge", "verify": "full"})
    after = client.read(topic, isolation="read_uncommitted")
    assert [record for record in after if record.value != b"stranger"] == before
    assert [(record.partition, record.offset) for record in after if record.value == b"stranger"] == [(0, 100)]


def test_a_marker_too_many_makes_the_rerun_start_over(client, saved, run_module):
    topic, copy = shapes.plain(client), client.name()
    args = {**saved(topic), **ORIGINAL, "rename": {topic: copy}}
    assert run_module("kafka_restore", args, hook=AtBatch(1, "before"))["killed"]
    stray = {"markers": [{"producer_id": 1, "producer_epoch": 0, "transaction_result": False, "coordinator_epoch": 0}]}
    stray["markers"][0]["topics"] = [{"name": copy, "partition_indexes": [0]}]
    with connect(client.cluster) as cluster:
        cluster.ask(importlib.import_module(f"{UTILS}._api.transactions").WRITE_TXN_MARKERS, stray)
    assert "the topic is made anew" in str(run_module.ok("kafka_restore", args)["diff"])
    assert_same(client, copy, state_of(client, topic))


@pytest.mark.parametrize("shape", shapes.SHAPES[1:4])
@pytest.mark.parametrize("coarse", [False, True])
def test_new_offsets_come_with_a_map(client, saved, run_module, shape, coarse):
    topic, copy = shape(client), client.name()
    args, hook = (
        {**saved(topic), "rename": {topic: copy}},
        Setting("offsets.offset_map", "_MOST_BYTES_READ", 0) if coarse else None,
    )
    dry, real, again = (run_module.ok("kafka_restore", args, check=check, hook=hook) for check in (True, False, False))
    assert dry["offset_map"] == real["offset_map"] == again["offset_map"]
    shown = real["diff"][0]["after"]
    assert (real["warnings"], "offsets: new" in shown) == ([], True)
    for old, new in zip(client.read(topic), client.read(copy), strict=True):
        found = translate_offset(old.offset, real["offset_map"], copy, old.partition)
        assert found <= new.offset if "only roughly" in shown else found == new.offset
    assert ("only roughly" in shown) == (coarse and shape is not shapes.truncated)
    assert (
        translate_offset(client.watermarks(topic)[0][1], real["offset_map"], copy, 0) == client.watermarks(copy)[0][1]
    )


@pytest.mark.exclusive
def test_a_replica_that_was_down_while_the_fillers_were_written_loses_them_too(
    three_brokers, client_of, run_offline, tmp_path
):
    client = client_of(three_brokers)
    topic, copy = shapes.compacted(client, replication_factor=3), client.name()
    before, args = state_of(client, topic), {"storage": tmp_path / "storage", "topics": topic}
    run_offline.ok("kafka_backup", args, cluster=three_brokers)
    args |= {"backup_id": "latest", "rename": {topic: copy}, **ORIGINAL}
    pause = PausedAfter(tmp_path, "Produce", topic=copy)
    task = run_offline.start("kafka_restore", args, cluster=three_brokers, hook=pause)
    with pause.reached(task):
        three_brokers.stop(3)
    eventually(lambda: all(end > 200 for _start, end in client.watermarks(copy).values()))
    three_brokers.start(3)
    result = task.wait(60)
    assert (result["failed"], result["warnings"]) == (False, [])
    assert state_of(client, copy) == before
