"""The other tests are only as good as these fixtures."""

from __future__ import annotations

import signal

import pytest
from confluent_kafka.admin import AdminClient

from tests.localkafka import wire
from tests.support.acls import Acl
from tests.support.waiting import eventually

ECHO = "tests.harness.echo_module"


def test_a_module_sees_only_the_variables_given(run_offline, monkeypatch):
    monkeypatch.setenv("KAFKA_OUTER", "x")
    result = run_offline.ok(ECHO, check=True, env={"KAFKA_GIVEN": "x"})
    assert (result["check"], result["kafka"], result["warnings"]) == (True, ["KAFKA_GIVEN"], ["mind the gap"])
    run_offline.fail(ECHO, {"unknown": 1}, match="Unsupported parameters")


def test_a_module_can_be_killed(run_offline):
    task = run_offline.start(ECHO, {"sleep": 100})
    assert task.running()
    task.signal(signal.SIGKILL)
    assert task.wait()["killed"] == signal.SIGKILL


def test_a_playbook_gives_each_result(playbook):
    run = playbook(
        [
            {"name": "say", "ansible.builtin.debug": {"msg": "{{ word }}"}},
            {"ansible.builtin.set_stats": {"data": {"answer": 42}}},
            {"name": "stop", "ansible.builtin.fail": {}},
        ],
        extra_vars={"word": "hello"},
    )
    assert (run["say"]["msg"], run.stats, run["stop"]["failed"], run.failed) == ("hello", {"answer": 42}, True, True)


@pytest.mark.core
def test_records_configs_and_offsets_read_back(client):
    topic = client.create_topic(partitions=2, config={"retention.ms": -1})
    client.produce(topic, [{"value": None, "headers": [("a", None)], "timestamp": 5}, "b"], codec="zstd")
    client.produce(topic, 2, transaction="abort")
    client.produce(topic, ["kept"], transaction="commit")
    first, *others = client.read(topic)
    assert (first.content, [each.value for each in others]) == ((0, None, None, (("a", None),), 5), [b"kept", b"b"])
    assert client.watermarks(topic) == {0: (0, 5), 1: (0, 3)}
    client.set_config(topic, {"retention.ms": None, "retention.bytes": 10**9})
    assert client.overrides(topic) == {"retention.bytes": "1000000000"}
    client.commit(client.name("group"), topic, {1: 1})
    assert client.committed(client.name("group"), topic) == {1: 1}


@pytest.mark.core
def test_a_live_consumer_reads_a_live_producer(client):
    topic = client.create_topic()
    with client.live_producer(topic), client.live_consumer(topic) as consumer:
        assert eventually(lambda: consumer.values)[0] == b"live-0"


@pytest.mark.core
def test_a_user_sees_only_what_is_granted(client, user):
    topic, someone = client.create_topic(), user()
    admin = AdminClient(someone.client_config)
    assert topic not in admin.list_topics(timeout=60).topics
    someone.grant("describe", topic)
    assert topic in admin.list_topics(timeout=60).topics
    assert client.acls(topic) == {Acl(someone.principal, "describe", topic)}


def test_the_broker_advertises_the_proxy(proxy):
    admin = AdminClient(proxy.client_config)
    assert [broker.port for broker in admin.list_topics(timeout=60).brokers.values()] == [proxy.port]


@pytest.mark.parametrize("fault", ["drop_request", "cut_reply", "swallow_reply"])
def test_the_proxy_spoils_the_chosen_request(proxy, fault):
    question = b"\0\0\0\x0a" + b"\0\x12\0\0" + b"\0\0\0\1" + b"\xff\xff"  # ApiVersions v0.

    def answered():
        with wire.connect(("127.0.0.1", proxy.port)) as connection, connection.makefile("rb") as stream:
            connection.settimeout(0.3 if fault == "swallow_reply" and proxy.requests[18] == 1 else 60)
            connection.sendall(question)
            try:
                size = int.from_bytes(stream.read(4), "big")
            except TimeoutError:
                return False
            return 0 < size == len(stream.read(size))

    getattr(proxy, fault)(18, nth=2)
    assert [answered(), answered(), answered()] == [True, False, True]


def test_s3_stores_objects(s3):
    key = s3.url().rpartition("/")[2]
    s3.client().put_object(Bucket=s3.bucket, Key=key, Body=b"data")
    assert s3.client().get_object(Bucket=s3.bucket, Key=key)["Body"].read() == b"data"
