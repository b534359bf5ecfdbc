"""Throttle rates are broker configs, so these tests have the cluster to themselves."""

import itertools

import pytest

from tests.support.hooks import SignalAtWrite
from tests.support.replicas import (
    BULK,
    CRAWL,
    assignment,
    folders_of,
    other_log_dir,
    rates_of,
    replicas_of,
    set_on_broker,
)

pytestmark = pytest.mark.exclusive("three_brokers")
MODULE = "kafka_reassignment"
LEADERS, FOLLOWERS = "leader.replication.throttled.replicas", "follower.replication.throttled.replicas"
SENDING, RECEIVING = "leader.replication.throttled.rate", "follower.replication.throttled.rate"


@pytest.fixture(autouse=True)
def _no_throttle_outlives_a_test(trio, on_trio):
    yield
    on_trio.ok(MODULE, {"state": "cancelled", "pattern": trio.prefix + "*"})


def test_a_throttle_lasts_as_long_as_its_move(trio, on_trio):
    own = {"cleanup.policy": "compact", "retention.ms": "-1"}
    topic = trio.create_topic(assignment=[[1]], config=own)
    trio.produce(topic, [{"key": str(index), "value": value} for index, value in enumerate(BULK)])
    args = {**assignment(topic, [1, 2]), "throttle": CRAWL}
    throttled = {LEADERS: "0:1", FOLLOWERS: "0:2"}

    assert on_trio.converges(MODULE, {**args, "wait": False})["moving"] == [{"topic": topic, "partition": 0}]
    assert trio.overrides(topic) == own | throttled
    assert [rates_of(trio, node) for node in (1, 2, 3)] == [{SENDING: "1000", RECEIVING: "1000"}] * 2 + [{}]

    # Neither one config nor the full set costs the move its throttle, and the move counts as the factor to come.
    on_trio.ok("kafka_topic", {"name": topic, "config": {"max.message.bytes": 2000000}})
    assert trio.overrides(topic) == own | throttled | {"max.message.bytes": "2000000"}
    result = on_trio.ok("kafka_topic", {"name": topic, "config": own, "purge_config": True, "replication_factor": 2})
    assert trio.overrides(topic) == own | throttled
    assert "still moving" in result["warnings"][0]
    (move,) = on_trio.ok("kafka_cluster_info", {"include": ["reassignments"]})["reassignments"]
    assert move == {"topic": topic, "partition": 0, "replicas": [1, 2], "adding_replicas": [2], "removing_replicas": []}

    on_trio.fail(MODULE, {**args, "wait_timeout": "1ms"}, match="Kafka goes on moving")
    assert trio.overrides(topic) == own | throttled

    result = on_trio.converges(MODULE, {"state": "finished", "topics": topic, "throttle": "1GB/s"})
    assert [change["action"] for change in result["plan"]["changes"]] == ["throttle", "finish_moving"] + ["remove"] * 3
    assert [len(partition.isr) for partition in trio.describe(topic).partitions] == [2]
    assert (trio.overrides(topic), rates_of(trio, 1), rates_of(trio, 2)) == (own, {}, {})


@pytest.mark.long
def test_cancelling_one_move_leaves_the_throttles_of_others(three_brokers, trio, on_trio):
    theirs = {LEADERS: "7:7"}
    first, second = (trio.create_topic(assignment=[[1]], config=theirs) for _ in range(2))
    for topic in (first, second):
        trio.produce(topic, BULK)
    origin = folders_of(three_brokers, 1, second)
    slowly = {"throttle": CRAWL, "wait": False}
    set_on_broker(trio, 1, SENDING, "123456789")
    try:
        on_trio.ok(MODULE, {**assignment(first, [2]), **slowly})
        on_trio.ok(MODULE, {**assignment(second, [1], [other_log_dir(three_brokers, 1, second)]), **slowly})
        assert trio.overrides(first)[LEADERS] == "7:7,0:1"

        on_trio.converges(MODULE, {"state": "cancelled", "topics": first})
        assert (replicas_of(trio, first), trio.overrides(first), rates_of(trio, 2)) == ([[1]], theirs, {})
        assert rates_of(trio, 1)["replica.alter.log.dirs.io.max.bytes.per.second"] == "1000"

        on_trio.converges(MODULE, {"state": "cancelled", "topics": second})
        assert rates_of(trio, 1) == {SENDING: "123456789"}
        assert folders_of(three_brokers, 1, second) == origin
    finally:
        set_on_broker(trio, 1, SENDING, None)


def killed_and_run_again(trio, on_trio, hook):
    topic = trio.create_topic(assignment=[[1]])
    trio.produce(topic, 10)
    args = {**assignment(topic, [2]), "throttle": "10MB"}
    killed = on_trio.start(MODULE, args, hook=hook).wait().get("killed")
    on_trio.ok(MODULE, args)
    assert (replicas_of(trio, topic), trio.overrides(topic), trio.count(topic)) == ([[2]], {}, 10)
    assert (rates_of(trio, 1), rates_of(trio, 2)) == ({}, {})
    assert not on_trio.ok(MODULE, args)["changed"]
    return killed


def test_the_next_run_removes_a_killed_runs_throttle(trio, on_trio):
    assert killed_and_run_again(trio, on_trio, SignalAtWrite(1, "after", api="AlterPartitionReassignments"))


@pytest.mark.long
@pytest.mark.timeout(900)
def test_killed_after_any_write(trio, on_trio):
    survived = next(
        nth for nth in itertools.count(1) if not killed_and_run_again(trio, on_trio, SignalAtWrite(nth, "after"))
    )
    assert survived > 10
