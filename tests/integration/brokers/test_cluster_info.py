import importlib

import pytest

from tests.support.hooks import CONNECTION

MODULE = "kafka_cluster_info"


def test_describes_three_brokers(three_brokers, trio, on_trio):
    trio.produce(trio.create_topic(replication_factor=3), 5)

    info = on_trio.ok(MODULE)

    assert (info["cluster_id"], info["writes"], info["warnings"]) == (three_brokers.cluster_id, 0, [])
    assert info["brokers"] == [
        {"id": node, "host": "127.0.0.1", "port": three_brokers.port(node), "rack": rack, "fenced": False}
        for node, rack in enumerate("abc", 1)
    ]
    assert info["api_versions"]["DeleteTopics"]["max"] >= 6
    assert info["features"]["kraft.version"] == {"level": 1, "min_level": 0, "max_level": 1, "release": None}
    assert three_brokers.version.startswith(info["features"]["metadata.version"]["release"].partition("-")[0])
    assert info["controller_id"] == info["quorum"]["leader_id"] in three_brokers.nodes
    assert [(voter["directory_id"], voter["listeners"]) for voter in info["quorum"]["voters"]] == [
        (three_brokers.directory_id(node), [f"CONTROLLER://{three_brokers.address(node, 'CONTROLLER')}"])
        for node in three_brokers.nodes
    ]
    assert [(item["broker"], item["path"]) for item in info["log_dirs"]] == [
        (node, str(path)) for node in three_brokers.nodes for path in three_brokers.log_dirs(node)
    ]
    assert sum(item["size"] for item in info["log_dirs"]) > 0
    assert info["client_instance_id"] is None
    assert not on_trio.ok("kafka_quorum_voter", {"voters": info["quorum"]["voters"]})["changed"]


@pytest.mark.core
def test_what_the_caller_may_not_see_is_null(kafka, user, run_module):
    info = run_module.ok(MODULE, cluster=user())
    assert [broker["id"] for broker in info["brokers"]] == [1]
    assert (info["quorum"], info["log_dirs"], info["reassignments"]) == (None, None, None)
    assert all("describe on the cluster" in warning for warning in info["warnings"])
    assert len(info["warnings"]) >= 2


def offer_telemetry():
    """A broker without a telemetry reporter answers the request, but leaves it out of its list."""
    connection = importlib.import_module(CONNECTION).Connection
    original = connection.version_of
    connection.version_of = lambda self, api: 0 if api.name == "GetTelemetrySubscriptions" else original(self, api)


@pytest.mark.min_kafka("4.0")
def test_the_broker_assigns_a_client_instance_id(run_module):
    args = {"include": ["client_instance_id"]}
    first, second = (run_module.ok(MODULE, args, hook=offer_telemetry)["client_instance_id"] for _ in range(2))
    assert len(first) == len(second) == 22
    assert first != second


@pytest.mark.core
def test_names_what_a_cluster_lacks(kafka, run_module):
    static = "quorum is static" if kafka.at_least("3.9") else "Kafka 3.9"
    run_module.fail("kafka_quorum_voter", {"id": 1}, match=static)
    unknown = "no feature no.version" if kafka.at_least("3.9") else "Kafka 3.3"
    run_module.fail("kafka_feature", {"features": {"no.version": 1}}, match=unknown)
    if kafka.at_least("4.0"):
        assert not run_module.ok("kafka_broker", {"id": 9, "state": "absent"})["changed"]
    else:
        run_module.fail("kafka_broker", {"id": 9, "state": "absent"}, match="Kafka 4.0")


@pytest.mark.core
@pytest.mark.min_kafka("3.9")
def test_the_controller_says_which_downgrade_is_unsafe(user, run_module):
    args = {"features": {"metadata.version": "3.6"}}
    assert run_module.fail("kafka_feature", args, check=True)["refusals"][0]["guard"] == "unsafe_downgrade"
    run_module.fail("kafka_feature", args, check=True, cluster=user(), match="alter on the cluster")
