"""Work goes on, or names its way out, whatever is done to the journal or to a topic behind a run's back."""

import json

import pytest

from tests.support.pauses import PausedAfter
from tests.support.restores import days_ago

from .test_journal import COMPACTED, compacted, truncation

__all__ = ["compacted"]


@pytest.fixture
def journal(client, compacted, run_module):
    """One of the test's own, which a task has created."""
    name = client.name("journal")
    run_module.ok("kafka_records", truncation(compacted(), journal_topic=name))
    return name


def topic_id(run_module, topic):
    return run_module.ok("kafka_topic_info", {"topics": topic})["topics"][0]["id"]


def test_strangers_records_are_a_warning_until_their_tombstones(client, compacted, journal, run_module, converges):
    keys = ["hello", b"\xff\xfe", "a/b", "c/d"]
    client.produce(
        journal, [{"key": key, "value": value} for key, value in zip(keys, ["x", "", "[1]", "{}"], strict=True)]
    )
    client.produce(journal, [{"key": "claim/x", "value": "?"}, {"key": "claim/y", "value": '{"format": 1}'}])
    client.produce(journal, [{"key": "hello", "value": "y"}], transaction="commit")
    topic = compacted()
    (warning,) = [
        line
        for line in converges("kafka_records", truncation(topic, journal_topic=journal))["warnings"]
        if journal in line
    ]
    assert "records that are not its entries" in warning
    assert (client.overrides(topic), client.count(topic)) == (COMPACTED, 6)

    client.produce(journal, [{"key": key, "value": None} for key in keys])
    assert run_module.ok("kafka_topic_info", {"topics": topic, "journal_topic": journal})["warnings"] == []


@pytest.mark.parametrize("value", ["not JSON", '{"format": 1, "topic": "orders"}'])
def test_a_damaged_entry_stops_only_its_topic_and_its_repair_works(client, compacted, journal, run_module, value):
    topic, other = compacted(), compacted()
    client.produce(journal, [{"key": f"borrow/{topic_id(run_module, topic)}", "value": value}])
    run_module.ok("kafka_records", truncation(other, journal_topic=journal))
    refused = run_module.fail("kafka_records", truncation(topic, journal_topic=journal), match="is damaged")
    assert json.dumps(refused["repair"]) in refused["msg"]
    run_module.ok("kafka_records", refused["repair"])
    run_module.ok("kafka_records", truncation(topic, journal_topic=journal))


@pytest.mark.parametrize("successor", [None, '{"format": 1}'])
def test_a_superseded_entry_of_a_later_format_is_no_obstacle(client, compacted, run_module, successor):
    name = client.create_topic(config={"cleanup.policy": "compact"})
    client.produce(name, [{"key": "a/b", "value": value} for value in ('{"format": 2}', successor)])
    run_module.ok("kafka_records", truncation(compacted(), journal_topic=name))


@pytest.mark.parametrize("created_anew", [False, True])
def test_a_truncation_outlives_the_journal(client, compacted, journal, run_module, tmp_path, created_anew):
    topic, pause = compacted(), PausedAfter(tmp_path, "DeleteRecords")
    task = run_module.start("kafka_records", truncation(topic, journal_topic=journal), hook=pause)
    with pause.reached(task):
        client.delete_topic(journal)
        if created_anew:
            client.create_topic(journal, config={"cleanup.policy": "compact"})
    result = task.wait()
    assert not result["failed"], result["msg"]
    assert (client.overrides(topic), client.count(topic)) == (COMPACTED, 6)


def restore_of_deleted(client, run_module, storage, config):
    topic = client.create_topic(config=config)
    client.produce(topic, 10, timestamp=days_ago(10))
    backup_id = run_module.ok("kafka_backup", {"topics": topic, "storage": storage})["backup_id"]
    client.delete_topic(topic)
    return topic, {"topics": topic, "storage": storage, "backup_id": backup_id}


def test_a_restore_outlives_the_journal(client, journal, run_module, tmp_path):
    config = {"cleanup.policy": "compact", "retention.ms": "1000"}
    topic, restore = restore_of_deleted(client, run_module, tmp_path / "backups", config)
    pause = PausedAfter(tmp_path, "Produce", topic=topic)
    task = run_module.start("kafka_restore", {**restore, "journal_topic": journal}, hook=pause)
    with pause.reached(task):
        client.delete_topic(journal)
    result = task.wait()
    assert not result["failed"], result["msg"]
    assert (client.overrides(topic), client.count(topic)) == (config, 10)
    assert not run_module.ok("kafka_restore", {**restore, "journal_topic": journal})["changed"]


def test_the_real_values_are_named_if_the_journal_cannot_be_put_back(client, journal, user, run_module, tmp_path):
    topic, restore = restore_of_deleted(client, run_module, tmp_path / "backups", {"cleanup.policy": "compact"})
    caller = user().grant("all", topic).grant("read write", journal).grant("read", group=journal, prefixed=True)
    pause = PausedAfter(tmp_path, "Produce", topic=topic)
    task = run_module.start("kafka_restore", {**restore, "journal_topic": journal}, cluster=caller, hook=pause)
    with pause.reached(task):
        client.delete_topic(journal)
    assert f'The real configs of {topic} are {{"cleanup.policy": "compact"' in task.wait()["msg"]


def test_nothing_is_borrowed_of_a_namesake(client, compacted, journal, run_module, tmp_path):
    topic, entry_written = compacted(), PausedAfter(tmp_path, "Produce", nth=2)
    task = run_module.start("kafka_records", truncation(topic, journal_topic=journal), hook=entry_written)
    with entry_written.reached(task):
        client.delete_topic(topic)
        client.create_topic(topic, config={"cleanup.policy": "compact"})
        client.produce(topic, 10)
    assert [refusal["guard"] for refusal in task.wait()["refusals"]] == ["drift"]
    assert (client.overrides(topic), client.count(topic)) == ({"cleanup.policy": "compact"}, 10)


def test_nothing_is_reverted_on_a_namesake(client, compacted, journal, run_module, tmp_path):
    topic, config, pause = compacted(), {"retention.ms": "-1"}, PausedAfter(tmp_path, "DeleteRecords")
    task = run_module.start("kafka_records", truncation(topic, journal_topic=journal), hook=pause)
    with pause.reached(task):
        client.delete_topic(topic)
        client.create_topic(topic, config=config)
    task.wait()
    assert client.overrides(topic) == config
