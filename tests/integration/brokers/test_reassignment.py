import json
from pathlib import Path

import pytest

from tests.support.replicas import assignment, folders_of, leaders_of, other_log_dir, replicas_of, set_on_broker
from tests.support.waiting import eventually

MODULE = "kafka_reassignment"
SAMPLES = Path(__file__).parents[2] / "samples" / "reassign"


def test_moves_exactly_and_rolls_back(trio, on_trio):
    topic = trio.create_topic(assignment=[[1, 2], [1, 2]])
    trio.produce(topic, 20)
    records = trio.read(topic)

    result = on_trio.converges(MODULE, assignment(topic, [3, 2]))

    assert replicas_of(trio, topic) == [[3, 2], [1, 2]]
    assert (result["diff"][0]["before"], result["moving"]) == ("partition 0: 1, 2\n", [])
    assert result["diff"][0]["after"].endswith("unthrottled\npartition 0: 3, 2\n")
    assert trio.read(topic) == records
    on_trio.ok(MODULE, {"assignments": json.dumps(result["rollback"])})
    assert replicas_of(trio, topic) == [[1, 2], [1, 2]]


def test_moves_between_log_dirs_and_into_one(three_brokers, trio, on_trio):
    topic = trio.create_topic(assignment=[[1]])
    trio.produce(topic, 10)
    here, there = other_log_dir(three_brokers, 1, topic), str(three_brokers.log_dirs(2)[1])

    on_trio.converges(MODULE, assignment(topic, [1, 2], [here + "/", there]))

    eventually(lambda: folders_of(three_brokers, 1, topic) == [here])
    assert folders_of(three_brokers, 2, topic) == [there]
    assert len(trio.read(topic)) == 10
    (described,) = on_trio.ok("kafka_topic_info", {"topics": topic, "include": ["log_dirs"]})["topics"]
    assert described["partition_details"][0]["log_dirs"] == [here, there]
    on_trio.fail(MODULE, assignment(topic, [1], ["/nowhere"]), match="broker 1 has no log dir /nowhere")


def test_drains_as_approved_though_the_load_has_shifted(trio, on_trio):
    first, second, later = (trio.name(label) for label in "abc")
    for name in (first, second):
        trio.create_topic(name, assignment=[[3]])
    args = {"drain": 3, "pattern": trio.prefix + "*"}
    plan = on_trio.ok(MODULE, args, check=True)["plan"]
    assert [change["partitions"]["0"]["to"] for change in plan["changes"]] == [[1], [2]]
    trio.create_topic(later, assignment=[[1], [1], [3]])

    on_trio.fail(MODULE, {**args, "throttle": "1MB", "approved_plan": plan}, match="[drift]")
    on_trio.converges(MODULE, {**args, "approved_plan": plan})

    assert [replicas_of(trio, name) for name in (first, second, later)] == [[[1]], [[2]], [[1], [1], [3]]]


@pytest.mark.exclusive
@pytest.mark.min_kafka("4.3")
def test_a_cordoned_broker_gets_no_replica(three_brokers, trio, on_trio):
    topic = trio.create_topic(assignment=[[1]])
    set_on_broker(trio, 2, "cordoned.log.dirs", "*")
    try:
        eventually(lambda: sum(item["cordoned"] for item in on_trio.ok("kafka_cluster_info")["log_dirs"]) == 2)
        on_trio.fail(MODULE, assignment(topic, [2]), check=True, match="all cordoned")
        on_trio.ok(MODULE, {"topics": topic, "replication_factor": 2})
        assert replicas_of(trio, topic) == [[1, 3]]
    finally:
        set_on_broker(trio, 2, "cordoned.log.dirs", None)


def test_refuses_a_drain_that_cannot_be_whole(three_brokers, trio, on_trio, user):
    topic = trio.create_topic(replication_factor=3)
    on_trio.fail(MODULE, {"drain": 3, "topics": topic}, match="3 replicas a partition need as many brokers")
    operator = user(three_brokers).grant("alter", cluster=True)
    on_trio.fail(MODULE, {"drain": 3}, cluster=operator, check=True, match="Cannot tell all that is to be drained")


def test_a_playbook_drains_and_then_elects(three_brokers, trio, playbook):
    topic = trio.create_topic(assignment=[[1, 2], [3, 2]])
    tasks = f"""
    - name: drain
      failsafe.kafka.kafka_reassignment:
        topics: {topic}
        drain: [3]
    - name: elect
      failsafe.kafka.kafka_leader_election:
        topics: {topic}
    - name: look
      failsafe.kafka.kafka_topic_info:
        topics: {topic}
        include: partition_details
    """
    run = playbook.ok(tasks, cluster=three_brokers)
    assert "-partition 1: 3, 2" in run.output
    assert replicas_of(trio, topic) == [[1, 2], [1, 2]]
    assert leaders_of(trio, topic) == [row["leader"] for row in run["look"]["topics"][0]["partition_details"]] == [1, 1]


def test_elects_preferred_leaders(three_brokers, trio, on_trio, user):
    topic = trio.create_topic(assignment=[[1, 2], [1, 2], [1, 2]])
    swapped = [{"topic": topic, "partition": number, "replicas": [2, 1]} for number in (0, 1)]
    on_trio.ok(MODULE, {"assignments": swapped})
    looker = user(three_brokers).grant("describe", topic)
    on_trio.fail("kafka_leader_election", {"topics": topic}, cluster=looker, check=True, match="alter on the cluster")
    plan = on_trio.ok("kafka_leader_election", {"topics": topic, "partition_ids": [1, 2]}, check=True)["plan"]

    result = on_trio.converges("kafka_leader_election", {"topics": topic, "approved_plan": plan})

    assert result["elected"] == [{"topic": topic, "partition": 1, "leader": 2}]
    assert leaders_of(trio, topic) == [1, 2, 1]


@pytest.mark.core
def test_kafkas_files_against_a_cluster(client, run_module, tmp_path):
    topic = client.create_topic(partitions=2)

    def args(name):
        (tmp_path / name).write_bytes((SAMPLES / f"{name}.json").read_bytes().replace(b"orders", topic.encode()))
        return {"assignments_file": str(tmp_path / name)}

    assert not run_module.ok(MODULE, args("plain"))["changed"]
    for name, cause in {"unknown-broker": "to broker 7", "unknown-partition": "has no partition 9"}.items():
        for check in (True, False):
            assert run_module.fail(MODULE, args(name), check=check, match=cause)["writes"] == 0
