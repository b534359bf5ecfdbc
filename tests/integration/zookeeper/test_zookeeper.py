"""What only ZooKeeper clusters do: topics without ids, ids that come with an upgrade, and deletions that wait."""

from __future__ import annotations

import contextlib

import pytest

from tests.localkafka.cluster import Cluster
from tests.support.client import Client
from tests.support.modules import ModuleRunner
from tests.support.waiting import eventually

pytestmark = pytest.mark.long

PROTOCOL = "inter.broker.protocol.version"


@pytest.fixture(scope="module")
def old():
    """Kafka 2.8 gives topics ids only once its brokers speak protocol 2.8."""
    properties = {PROTOCOL: "2.7", "zookeeper.session.timeout.ms": 10000, "offsets.topic.replication.factor": 2}
    with Cluster("2.8", nodes=2, authorizer=True, properties=properties) as cluster:
        yield cluster


@pytest.fixture
def client(old, client_of):
    return client_of(old)


@pytest.fixture
def run_module(zygote, old):
    with contextlib.closing(ModuleRunner(zygote, old)) as runner:
        yield runner


def values(client, topic):
    return [record.value.decode() for record in client.read(topic)]


def create_again(client, topic, records):
    client.delete_topic(topic)
    client.create_topic(topic)
    client.produce(topic, records)


def test_a_topic_without_an_id_is_deleted_and_restored(client, run_module, converges, tmp_path):
    topic = client.create_topic(config={"cleanup.policy": "compact"})
    client.produce(topic, 5)
    assert run_module.ok("kafka_topic_info", {"topics": topic})["topics"][0]["id"] is None
    before = [record.content for record in client.read(topic)]
    for _again in range(2):
        undo = converges("kafka_topic", {"name": topic, "state": "absent", "backup_to": tmp_path})["undo"]
        assert not client.exists(topic)
        converges("kafka_restore", {**undo, "topics": topic})
        assert [record.content for record in client.read(topic)] == before
        assert client.overrides(topic) == {"cleanup.policy": "compact"}


def test_a_compacted_topic_without_an_id_is_truncated(client, converges):
    topic = client.create_topic(config={"cleanup.policy": "compact"})
    client.produce(topic, 5)
    converges("kafka_records", {"topics": topic, "state": "absent", "all": True, "allow": ["compacted"]})
    assert (client.count(topic), client.overrides(topic)) == (0, {"cleanup.policy": "compact"})


def test_a_backup_reuses_nothing_of_a_namesake(client, run_module, tmp_path):
    topic = client.create_topic()
    client.produce(topic, ["old-1", "old-2"])
    run_module.ok("kafka_backup", {"storage": tmp_path, "topics": topic})
    create_again(client, topic, ["new-1", "new-2", "new-3"])
    backup = run_module.ok("kafka_backup", {"storage": tmp_path, "topics": topic})["backup_id"]
    copy = client.name("copy")
    run_module.ok("kafka_restore", {"storage": tmp_path, "backup_id": backup, "rename": {topic: copy}})
    assert values(client, copy) == ["new-1", "new-2", "new-3"]


def test_the_undo_of_a_namesake_with_the_same_offsets_holds_its_own_records(client, run_module, tmp_path):
    topic = client.create_topic()
    deletion = {"name": topic, "state": "absent", "backup_to": tmp_path}
    client.produce(topic, ["old-1", "old-2"])
    run_module.ok("kafka_topic", deletion)
    run_module.ok("kafka_topic", {"name": topic})
    client.produce(topic, ["new-1", "new-2"])
    undo = run_module.ok("kafka_topic", deletion)["undo"]
    run_module.ok("kafka_restore", {**undo, "topics": topic})
    assert values(client, topic) == ["new-1", "new-2"]


def test_a_finished_restore_is_not_mistaken_for_that_of_a_namesake(client, run_module, tmp_path):
    topic = client.create_topic()
    client.produce(topic, ["old-1", "old-2"])
    undo = run_module.ok("kafka_topic", {"name": topic, "state": "absent", "backup_to": tmp_path})["undo"]
    run_module.ok("kafka_restore", {**undo, "topics": topic})
    create_again(client, topic, [])
    run_module.ok("kafka_restore", {**undo, "topics": topic})
    assert values(client, topic) == ["old-1", "old-2"]


def test_a_topic_that_is_marked_for_deletion(old, client, run_module):
    topic = client.create_topic(replication_factor=2)
    client.produce(topic, 3)
    old.stop(2)
    task = {"name": topic, "bootstrap_servers": old.address(1)}
    assert run_module.ok("kafka_topic", {**task, "state": "absent"})["changed"]
    assert not run_module.ok("kafka_topic", {**task, "state": "absent"})["changed"]
    for check in (True, False):
        run_module.fail("kafka_topic", task, check=check, match="marked for deletion")
    old.start(2)
    eventually(lambda: not run_module("kafka_topic", task)["failed"])
    # A new client, since librdkafka holds on to the leader epoch of a namesake that had no id.
    assert Client(old).count(topic) == 0


def test_backups_carry_on_when_an_upgrade_gives_the_topic_an_id(old, client, run_module, tmp_path):
    """Last in the file, since the upgrade cannot be taken back."""
    topic = client.create_topic()
    client.produce(topic, ["before"])
    first = run_module.ok("kafka_backup", {"storage": tmp_path, "topics": topic})["backup_id"]
    old.stop()
    old.settings.properties[PROTOCOL] = "2.8"
    old.start()
    eventually(lambda: any(each["id"] for each in run_module.ok("kafka_topic_info", {"topics": topic})["topics"]))
    client.produce(topic, ["after"])
    run_module.ok("kafka_backup", {"storage": tmp_path, "topics": topic})
    for backup, expected in ((first, ["before"]), ("latest", ["before", "after"])):
        copy = client.name()
        run_module.ok("kafka_restore", {"storage": tmp_path, "backup_id": backup, "rename": {topic: copy}})
        assert values(client, copy) == expected
