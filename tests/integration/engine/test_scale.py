"""Requests grow with brokers and chunks, never with topics or groups."""

from collections import Counter

import pytest

# Waiting for the brokers to show a change repeats these as often as it takes.
POLLS = {"Metadata", "DescribeConfigs", "ApiVersions"}
MOST_POLLS = 150


def requests_for(count, client, run_module):
    topics = [client.name(f"{count}-{number}") for number in range(count)]
    config = {"retention.ms": 604_800_000, "segment.index.bytes": 1024}
    runs = {"create": run_module.ok("kafka_topic", {"topics": topics, "partitions": 1, "config": config})}
    runs["unchanged"] = run_module.ok("kafka_topic", {"topics": topics, "config": config})
    producer = client.producer()
    for topic in topics:
        producer.produce(topic, b"record")
    assert producer.flush(120) == 0
    positions = [{"group": f"{topic}-group", "topic": topic, "partition": 0, "offset": 1} for topic in topics]
    run_module.ok("kafka_consumer_group", {"name": [each["group"] for each in positions], "offsets": positions})
    guarded = {"topics": topics, "state": "absent", "require_consumed": True}
    runs["truncate"] = run_module.ok("kafka_records", {**guarded, "all": True})
    runs["delete"] = run_module.ok("kafka_topic", guarded)
    assert (runs["truncate"]["records_deleted"], len(runs["delete"]["deleted"])) == (count, count)
    assert not set(topics) & set(client.topics())
    return {job: Counter(result["requests"]) for job, result in runs.items()}


@pytest.mark.min_kafka("3.0")
@pytest.mark.parametrize("many", [200, pytest.param(1000, marks=pytest.mark.long)])
def test_many_topics_and_groups_take_no_more_requests_than_few(client, run_module, many):
    few, many = requests_for(5, client, run_module), requests_for(many, client, run_module)
    for job in few:
        grown = {api: more for api, more in (many[job] - few[job]).items() if api not in POLLS and more > 3}
        assert not grown, job
        assert sum(many[job][api] for api in POLLS) < MOST_POLLS, job
