"""No acknowledged record is lost between an undo backup and its deletion."""

import contextlib
import signal
import threading
import time

import pytest
from confluent_kafka import KafkaException

from tests.support.hooks import SignalAtWrite
from tests.support.waiting import eventually

pytestmark = pytest.mark.core
OWN = {"max.message.bytes": "500000"}


@contextlib.contextmanager
def writer(client, topic, config, pause=0.002):
    """Yields the values that Kafka has acknowledged, or committed. It creates no topic."""
    acknowledged, stop = [], threading.Event()
    transactional = "transactional.id" in config
    producer = client.producer({"allow.auto.create.topics": False, "message.timeout.ms": 5000, **config})

    def write_one(value):
        outcome = []
        if transactional:
            producer.begin_transaction()
        producer.produce(
            topic, value, partition=int(value) % 2, on_delivery=lambda error, _: outcome.append(error is None)
        )
        producer.flush()
        if transactional:
            (producer.commit_transaction if all(outcome) else producer.abort_transaction)(10)
        if outcome == [True]:
            acknowledged.append(value)

    def write():
        with contextlib.suppress(KafkaException):
            if transactional:
                producer.init_transactions()
            for number in range(10**6):
                write_one(b"%d" % number)
                if stop.wait(pause):
                    return

    thread = threading.Thread(target=write, daemon=True)
    thread.start()
    try:
        eventually(lambda: acknowledged)
        yield acknowledged
    finally:
        stop.set()
        thread.join()


@pytest.mark.parametrize("kind", ["idempotent", "acks=1", "transactional"])
def test_with_fence_true_the_undo_holds_all_that_live_writers_were_promised(client, run_module, tmp_path, kind):
    topic, copy = client.create_topic(partitions=2, config=OWN), client.name()
    config = {
        "idempotent": {"enable.idempotence": True},
        "acks=1": {"acks": 1, "enable.idempotence": False},
        "transactional": {"transactional.id": client.name(), "transaction.timeout.ms": 10_000},
    }[kind]
    with writer(client, topic, config) as acknowledged:
        result = run_module.ok(
            "kafka_topic", {"name": topic, "state": "absent", "backup_to": str(tmp_path), "fence": True}
        )
    run_module.ok("kafka_restore", {**result["undo"], "rename": {topic: copy}})
    assert set(acknowledged) <= {record.value for record in client.read(copy)}
    assert client.overrides(copy) == OWN


def test_by_default_a_record_written_at_the_last_moment_is_refused(client, run_module, tmp_path):
    topic = client.create_topic(config=OWN)
    client.produce(topic, 3, timestamp=int(time.time() - 60) * 1000)
    args = {"name": topic, "state": "absent", "backup_to": str(tmp_path)}
    assert run_module.start("kafka_topic", args, hook=SignalAtWrite(1, "before", "DeleteTopics")).wait()["killed"]
    errors, producer = [], client.producer({})
    producer.produce(topic, b"", on_delivery=lambda error, _: errors.append(error.name()))
    producer.flush()
    assert errors == ["MSG_SIZE_TOO_LARGE"]

    # Any task that reads the topic's configs lifts the fence, and so does the rerun.
    assert "repair topic" in run_module.ok("kafka_retention", {"topics": topic}, check=True)["msg"]
    undo = run_module.ok("kafka_topic", args)["undo"]
    run_module.ok("kafka_restore", undo)
    assert (client.count(topic), client.overrides(topic)) == (3, OWN)


def test_a_cancel_lifts_the_fence(client, run_module, tmp_path):
    topic = client.create_topic(config=OWN)
    args = {"name": topic, "state": "absent", "backup_to": str(tmp_path)}
    cancel = SignalAtWrite(1, "after", "IncrementalAlterConfigs", signal.SIGTERM)
    run_module.fail("kafka_topic", args, hook=cancel, match="cancelled")
    assert client.overrides(topic) == OWN


def test_a_caller_who_may_not_fence_is_warned_in_both_modes(client, user, run_module, tmp_path):
    topic = client.create_topic()
    caller = user().grant("delete read describe_configs", topic)
    args = {"name": topic, "state": "absent", "backup_to": str(tmp_path), "allow": ["unverified"]}
    unfenced = run_module.ok("kafka_topic", {**args, "fence": False}, cluster=caller, check=True)
    assert "shut out" not in str(unfenced["warnings"])
    for check in (True, False):
        warnings = run_module.ok("kafka_topic", args, cluster=caller, check=check)["warnings"]
        assert f"Writers cannot be shut out of {topic}" in str(warnings)


def test_fence_needs_a_backup(run_module):
    run_module.fail("kafka_topic", {"name": "any", "state": "absent", "fence": True}, match="Give backup_to too")
