import pytest

EVERYTHING = ["records", "size", "partition_details", "config_details", "producers"]
YEAR_2024 = 1_704_067_200_000


@pytest.mark.core
def test_kafka_topic_applies_the_result_with_no_change(client, run_module):
    config = {"cleanup.policy": "compact", "min.cleanable.dirty.ratio": "0.25"}
    topic = client.create_topic(partitions=2, config=config)
    client.produce(topic, 5)
    args = {"topics": [topic, client.name("absent")], "include": EVERYTHING[:-1]}

    result = run_module.ok("kafka_topic_info", args)

    (found,) = result["topics"]
    assert (found["partitions"], found["replication_factor"], found["config"]) == (2, 1, config)
    assert (found["records"], found["internal"]) == (5, False)
    assert found["size"] == sum(partition["size"] for partition in found["partition_details"]) > 0
    assert found["config_details"]["cleanup.policy"]["source"] == "topic"
    assert found["config_details"]["file.delete.delay.ms"] == {
        "value": "500",
        "source": "static broker config",
        "source_key": "log.segment.delete.delay.ms",
        "sensitive": False,
    }
    assert result["missing"] == [client.name("absent")]
    assert not client.exists(client.name("absent"))
    assert not run_module.ok("kafka_topic", {"topics": result["topics"], "purge_config": True})["changed"]


def test_no_choice_means_all_but_underscore_topics(client, run_module):
    plain, underscored = client.create_topic(), client.create_topic("_" + client.name())
    result = run_module.ok("kafka_topic_info", {"include": []})
    names = [topic["name"] for topic in result["topics"]]
    assert plain in names
    assert underscored not in names
    assert "DescribeLogDirs" not in result["requests"]
    run_module.fail("kafka_topic_info", {"topics": []}, match="never means")


@pytest.mark.min_kafka("3.8")
def test_offsets_by_time_and_producers(client, run_module):
    topic = client.create_topic(partitions=2, config={"retention.ms": -1})
    client.produce(topic, [{"value": "x", "timestamp": YEAR_2024 + hour * 3_600_000} for hour in range(5)], partition=0)
    client.delete_records(topic, 1)
    producer = client.produce(topic, 2, partition=0, transaction="open")
    args = {"topics": topic, "at_time": "2024-01-01T02:30:00Z", "include": ["producers"]}

    first, empty = run_module.ok("kafka_topic_info", args)["topics"][0]["partition_details"]

    producer.abort_transaction()
    assert [first[key] for key in ("start_offset", "offset_at_time", "stable_offset", "end_offset")] == [1, 3, 5, 7]
    assert [entry["transaction_start_offset"] for entry in first["producers"]] == [5]
    assert (first["leader"], first["replicas"], first["isr"], first["eligible_leaders"]) == (1, [1], [1], [])
    assert (empty["offset_at_time"], empty["producers"]) == (None, [])


@pytest.mark.min_kafka("3.8")
def test_what_the_caller_may_not_read_is_unknown(client, user, run_module):
    topic, hidden = client.create_topic(config={"segment.ms": 100000}), client.create_topic()
    looker = user().grant("describe", topic)

    result = run_module.ok("kafka_topic_info", {"topics": topic, "include": EVERYTHING}, cluster=looker)

    (found,) = result["topics"]
    assert [found[key] for key in ("records", "config", "config_details", "size")] == [0, None, None, None]
    assert found["partition_details"][0]["producers"] is None
    assert any("describe_configs" in warning for warning in result["warnings"])
    assert not run_module.ok("kafka_topic", {"topics": result["topics"]}, cluster=looker)["changed"]
    run_module.fail("kafka_topic_info", {"topics": hidden}, cluster=looker, match="not authorized")
