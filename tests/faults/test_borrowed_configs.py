"""Someone changes a topic by hand between a killed run and the task that repairs it."""

from tests.support.hooks import SignalAtWrite


def test_a_repair_wakes_no_dormant_retention(client, run_module, converges):
    topic = client.create_topic(config={"cleanup.policy": "compact", "retention.ms": "60000"})
    client.produce(topic, 5, timestamp=1_000_000)
    args = {"topics": topic, "state": "absent", "all": True, "allow": ["compacted"]}
    assert run_module("kafka_records", args, hook=SignalAtWrite(1, api="DeleteRecords"))["killed"]
    client.set_config(topic, {"cleanup.policy": "delete"})

    result = converges("kafka_topic", {"name": topic, "config": {"flush.ms": 5}})
    assert [change["action"] for change in result["plan"]["changes"]] == ["repair", "configure"]
    assert "60000" not in str(result["diff"])
    unlimited = {"retention.ms": "-1", "retention.bytes": "-1"}
    assert client.overrides(topic) == {"cleanup.policy": "delete", "flush.ms": "5", **unlimited}
    assert client.count(topic) == 5
