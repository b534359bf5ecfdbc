"""Real clients that hold offsets carry on after a deletion and its undo, on three brokers."""

from __future__ import annotations

import contextlib
import os
import subprocess
from pathlib import Path

import pytest
from confluent_kafka import TopicPartition

from tests.localkafka.cluster import Cluster
from tests.localkafka.downloads import application_jars, conda_package, kafka_jars
from tests.support.client import Client
from tests.support.waiting import eventually

pytestmark = [pytest.mark.long, pytest.mark.timeout(600)]
APPLICATIONS_VERSION = "3.9.1"


@pytest.fixture
def three(three_brokers, client_of):
    return client_of(three_brokers)


@pytest.fixture
def topic(three):
    """It starts past 0, and transactions have left holes in it. 100 records are left."""
    name = three.create_topic(replication_factor=3)
    three.produce(name, 1000)
    three.delete_records(name, 1000, 0)
    for ending in ("commit", "abort", "commit"):
        three.produce(name, [{"key": "k", "value": os.urandom(8).hex()} for _ in range(50)], transaction=ending)
    return name


@pytest.fixture
def delete_and_undo(three, run_offline, tmp_path):
    def run(*topics):
        deletion = {"topics": list(topics), "state": "absent", "backup_to": tmp_path / "backups"}
        undo = run_offline.ok("kafka_topic", deletion, cluster=three.cluster)["undo"]
        run_offline.ok("kafka_restore", {"undo": undo}, cluster=three.cluster)
        three.produce(topics[0], [{"key": "k", "value": f"later {number}"} for number in range(10)])

    return run


@contextlib.contextmanager
def running(folder, *words):
    java = conda_package("java-17", "openjdk 17.*", "Java 17") / "bin" / "java"
    jars = os.pathsep.join(f"{each(APPLICATIONS_VERSION)}/*" for each in (kafka_jars, application_jars))
    with (folder / "java.log").open("a") as log:
        command = [java, "-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", jars, *words]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process:
            try:
                yield
            finally:
                process.terminate()


def values(client, topic):
    return [record.value for record in client.read(topic)] if client.exists(topic) else []


def test_a_consumer_with_its_own_store(three, topic, delete_and_undo):
    def consume(offset, count):
        with contextlib.closing(three.consumer({"auto.offset.reset": "error"})) as consumer:
            consumer.assign([TopicPartition(topic, 0, offset)])
            messages = consumer.consume(count, timeout=60)
        return [message.value() for message in messages], messages[-1].offset() + 1

    before = values(three, topic)
    first, stored = consume(1000, 70)
    delete_and_undo(topic)
    assert first + consume(stored, 40)[0] == before + [b"later %d" % number for number in range(10)]


def test_mirror_maker(three, topic, delete_and_undo, tmp_path):
    with Cluster(three.cluster.version) as cluster, Client(cluster) as mirror:
        factors = (
            "",
            "checkpoints.topic.",
            "offset-syncs.topic.",
            "offset.storage.",
            "status.storage.",
            "config.storage.",
        )
        settings = {
            "clusters": "a, b",
            "a.bootstrap.servers": three.cluster.bootstrap_servers,
            "b.bootstrap.servers": cluster.bootstrap_servers,
            "a->b.enabled": "true",
            "a->b.topics": topic,
            "a.consumer.isolation.level": "read_committed",
            "offset-syncs.topic.location": "target",
            **dict.fromkeys(
                ("emit.heartbeats.enabled", "emit.checkpoints.enabled", "sync.topic.acls.enabled"), "false"
            ),
            **{f"{prefix}replication.factor": 1 for prefix in factors},
        }
        (file := tmp_path / "mm2.properties").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))

        def mirror_all():
            with running(tmp_path, "org.apache.kafka.connect.mirror.MirrorMaker", file):
                last = values(three, topic)[-1]
                eventually(lambda: last in values(mirror, f"a.{topic}"), timeout=200)

        mirror_all()
        delete_and_undo(topic)
        mirror_all()
        assert values(mirror, f"a.{topic}") == values(three, topic)
        assert len(values(three, topic)) == 110


def test_kafka_streams_with_a_state_store(three, topic, delete_and_undo, tmp_path):
    application, output = three.name("counter"), three.create_topic()
    words = (Path(__file__).with_name("Counter.java"), three.cluster.bootstrap_servers, application, tmp_path / "state")

    def count_to(number):
        with running(tmp_path, *words, topic, output):
            eventually(lambda: len(values(three, output)) >= number, timeout=200)
        eventually(lambda: not three.admin.describe_consumer_groups([application])[application].result().members)

    count_to(100)
    delete_and_undo(topic, f"{application}-counts-changelog")
    count_to(110)
    assert values(three, output) == [b"%d" % number for number in range(1, 111)]
