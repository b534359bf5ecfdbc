"""Kills, lost acknowledgements, leader changes and pauses: each record arrives once, in order."""

from __future__ import annotations

import itertools
import signal
from dataclasses import dataclass

import pytest

from tests.localkafka.cluster import Cluster
from tests.localkafka.settings import Listener
from tests.support.acls import Acl
from tests.support.backups import noise, resume, wait_until_stopped
from tests.support.hooks import SignalAtWrite
from tests.support.proxy import PRODUCE
from tests.support.restores import AltersTimestamps, AtBatch, LateCopy, contents, days_ago
from tests.support.waiting import eventually

CONFIG = {"retention.ms": str(400 * 86_400_000), "max.message.bytes": "20000"}


@dataclass
class Lost:
    """A deleted topic of months-old records, and what must come back."""

    client: object
    topic: str
    group: str
    records: list
    args: dict

    def assert_back(self):
        assert self.client.read(self.topic) == self.records
        assert self.client.overrides(self.topic) == CONFIG
        assert self.client.committed(self.group, self.topic) == {0: 33}


@pytest.fixture
def lose(saved):
    def lose_a_topic(client, count=200, partitions=2, **shape):
        topic, group = client.create_topic(partitions=partitions, config=CONFIG, **shape), client.name()
        client.produce(topic, noise(count), timestamp=days_ago(200), config={"batch.num.messages": 10})
        client.commit(group, topic, {0: 33})
        lost = Lost(client, topic, group, client.read(topic), saved(topic, cluster=client.cluster))
        client.delete_topic(topic)
        return lost

    return lose_a_topic


@pytest.mark.core
def test_killed_while_writing_it_goes_on_from_there(client, lose, run_module, converges):
    lost = lose(client)
    assert run_module("kafka_restore", lost.args, hook=AtBatch(4))["killed"]
    written = client.count(lost.topic)
    assert 0 < written < 200
    assert client.configs(lost.topic)["retention.ms"] == "-1"
    assert client.committed(lost.group, lost.topic) == {}
    converges("kafka_restore", lost.args)
    lost.assert_back()


@pytest.mark.long
@pytest.mark.timeout(1500)
@pytest.mark.parametrize("when", ["before", "after"])
def test_killed_at_every_write(client, saved, run_module, when):
    topic, group, acl = client.create_topic(config=CONFIG), client.name(), "User:app"
    client.produce(topic, noise(40), timestamp=days_ago(200), config={"batch.num.messages": 10})
    client.commit(group, topic, {0: 33})
    client.add_acls(Acl(acl, "read", topic))
    records, args = client.read(topic), {**saved(topic), "acls": True, "consumer_groups": True}
    for nth in itertools.count(1):
        copy = client.name()
        lost = Lost(client, copy, group, records, {**args, "rename": {topic: copy}})
        first = run_module("kafka_restore", lost.args, hook=SignalAtWrite(nth, when))
        assert first.get("killed") or not first["failed"], first["msg"]
        run_module.ok("kafka_restore", lost.args)
        lost.assert_back()
        assert client.acls(copy) == {Acl(acl, "read", copy)}
        if not first.get("killed"):
            break
    assert nth > 15


@pytest.mark.parametrize("fault", ["drop_request", "cut_reply", pytest.param("swallow_reply", marks=pytest.mark.long)])
@pytest.mark.parametrize("exists", [False, True], ids=["packed ahead", "packed in turn"])
def test_a_lost_request_or_acknowledgement(client, lose, run_module, proxy, fault, exists):
    lost = lose(client, partitions=1)
    if exists:
        client.create_topic(lost.topic)
    task = run_module.start(
        "kafka_restore",
        {**lost.args, "timeout": 4},
        cluster=proxy,
        hook=AtBatch(3, "before", signal.SIGSTOP),
    )
    wait_until_stopped(task)
    getattr(proxy, fault)(PRODUCE)
    result = resume(task)
    assert (result["failed"], result["records_restored"], proxy.faults_fired) == (False, 200, 1)
    lost.assert_back()


def test_a_paused_run_never_wakes_to_write(client, lose, run_module):
    lost = lose(client, partitions=1)
    paused = run_module.start("kafka_restore", lost.args, hook=AtBatch(3, "before", signal.SIGSTOP))
    wait_until_stopped(paused)
    run_module.ok("kafka_restore", lost.args)
    assert resume(paused)["failed"]
    lost.assert_back()


def test_two_runs_at_once(client, lose, run_module):
    lost = lose(client)
    tasks = [run_module.start("kafka_restore", lost.args) for _ in range(2)]
    results = [task.wait() for task in tasks]
    assert [result["msg"] for result in results if result["failed"]] == []
    assert sum(result["records_restored"] for result in results) == 200
    lost.assert_back()


def test_a_cancel_says_what_is_left(client, lose, run_module):
    lost = lose(client)
    result = run_module.fail(
        "kafka_restore", {**lost.args, "max_rate": "100kB"}, hook=AtBatch(2, "after", signal.SIGTERM)
    )
    assert result["changed"]
    assert "is unfinished" in " ".join(result["warnings"])
    run_module.ok("kafka_restore", lost.args)
    lost.assert_back()


def test_killed_beside_a_live_producer(client, lose, run_module):
    lost = lose(client, partitions=1)
    args = {**lost.args, "on_conflict": "append", "verify": "full", "max_rate": "200kB"}
    with client.live_producer(lost.topic) as producer:
        assert run_module("kafka_restore", args, hook=AtBatch(4))["killed"]
        assert run_module.ok("kafka_restore", args)["records_verified"] == 200
    records = client.read(lost.topic)
    assert contents(each for each in records if each.key is None) == contents(lost.records)
    assert [each.value for each in records if each.key] == [value for *_place, value in producer.delivered]
    unread = [each.offset for each in records if each.key or each.value == lost.records[33].value]
    assert client.committed(lost.group, lost.topic) == {0: unread[0]}


@pytest.mark.exclusive("three_brokers")
@pytest.mark.long
def test_a_leader_is_killed(client_of, three_brokers, lose, run_module):
    client = client_of(three_brokers)
    lost = lose(client, count=900, partitions=3, replication_factor=3)
    task = run_module.start("kafka_restore", {**lost.args, "max_rate": "300kB", "timeout": 60}, cluster=three_brokers)
    eventually(lambda: client.exists(lost.topic) and client.count(lost.topic))
    leader = client.describe(lost.topic).partitions[0].leader.id
    three_brokers.kill(leader)
    if (result := task.wait())["failed"]:
        # The same broker may have kept the run's lease.
        assert "lease" in result["msg"]
        run_module.ok("kafka_restore", lost.args, cluster=three_brokers)
    three_brokers.start(leader)
    lost.assert_back()


@pytest.mark.long
def test_a_broker_that_forgets_the_producer_at_once(client_of, lose, run_module, proxies_of):
    forgetful = {"producer.id.expiration.check.interval.ms": "50"}
    with Cluster("4.4", listeners=[Listener("PROXIED", proxied=True)], properties=forgetful) as cluster:
        client, proxy = client_of(cluster), proxies_of(cluster)[0]
        lost = lose(client, partitions=1)
        for nth in (2, 3):
            assert run_module("kafka_restore", lost.args, cluster=cluster, hook=AtBatch(nth))["killed"]
        hook = AtBatch(2, "before", signal.SIGSTOP)
        task = run_module.start("kafka_restore", {**lost.args, "timeout": 4}, cluster=proxy, hook=hook)
        wait_until_stopped(task)
        proxy.swallow_reply(PRODUCE)
        assert not resume(task)["failed"]
        assert proxy.faults_fired == 1
        lost.assert_back()

        client.delete_topic(lost.topic)
        new = {**lost.args, "offsets": "new"}
        doubled = run_module.fail(
            "kafka_restore", new, "does not hold what was planned", cluster=cluster, hook=LateCopy()
        )
        extra = client.count(lost.topic) - 200
        assert f"offsets {extra} to {2 * extra - 1} repeat earlier records" in doubled["msg"]
        run_module.fail("kafka_restore", new, "repeat earlier records", cluster=cluster)
        run_module.ok("kafka_restore", {**new, "on_conflict": "replace", "allow": ["data_loss"]}, cluster=cluster)
        lost.assert_back()


def test_a_finished_restore_is_no_change_while_its_records_are_there(client, lose, run_module, converges):
    lost = lose(client)
    run_module.ok("kafka_restore", lost.args)
    client.produce(lost.topic, 10)
    client.commit(lost.group, lost.topic, {0: 104})
    with client.live_consumer(lost.topic):
        converges("kafka_restore", lost.args, changed=False)
    assert (client.count(lost.topic), client.committed(lost.group, lost.topic)) == (210, {0: 104})
    client.delete_topic(lost.topic)
    assert run_module.ok("kafka_restore", lost.args)["records_restored"] == 200
    lost.assert_back()


@pytest.mark.long
def test_a_rerun_keeps_its_latest_and_its_so_long_ago(client, saved, run_module):
    topic, copy = client.create_topic(config=CONFIG), client.name()
    client.produce(topic, noise(100), timestamp=days_ago(2), config={"batch.num.messages": 10})
    before = client.read(topic)
    args = {**saved(topic), "backup_id": "latest", "until_time": "1d", "rename": {topic: copy}}
    assert run_module("kafka_restore", args, hook=AtBatch(2))["killed"]
    client.produce(topic, 5, timestamp=days_ago(2))
    saved(topic)
    run_module.ok("kafka_restore", args)
    assert client.read(copy) == before
    run_module.fail("kafka_restore", args, "now holds other records")
    assert client.read(copy) == before


@pytest.mark.long
def test_an_unfinished_restore_keeps_others_out_until_it_is_abandoned(client, lose, run_module, converges):
    lost = lose(client)
    # At original offsets, a restore that has lost records starts over.
    args = {**lost.args, "offsets": "new"}
    assert run_module("kafka_restore", args, hook=AtBatch(2))["killed"]
    run_module.fail("kafka_restore", {**args, "partition_ids": [0]}, match="another restore into it is unfinished")
    for number in (0, 1):
        client.delete_records(lost.topic, -1, number)
    run_module.fail("kafka_restore", args, match="cannot be continued")
    assert converges("kafka_restore", {**args, "abandon": True})["abandoned"] == [lost.topic]
    assert client.overrides(lost.topic) == CONFIG


@pytest.mark.long
def test_abandon_gives_back_what_was_borrowed_before_the_restore_was_journalled(client, lose, run_module):
    lost = lose(client)
    assert run_module("kafka_restore", lost.args, hook=SignalAtWrite(1, "after", "IncrementalAlterConfigs"))["killed"]
    assert client.configs(lost.topic)["retention.ms"] == "-1"
    run_module.ok("kafka_restore", {**lost.args, "abandon": True})
    assert client.overrides(lost.topic) == CONFIG


def test_groups_wait_for_the_last_share(client, lose, run_module):
    lost = lose(client, count=300, partitions=3)
    for share in ("3/3", "1/3"):
        assert not run_module.ok("kafka_restore", {**lost.args, "shard": share})["complete"]
        assert client.committed(lost.group, lost.topic) == {}
    assert not run_module.ok("kafka_restore", {**lost.args, "shard": "1/3"})["changed"]
    assert run_module.ok("kafka_restore", {**lost.args, "shard": "2/3"})["complete"]
    lost.assert_back()


def test_the_last_share_compares_what_no_other_share_has(client, lose, run_module):
    lost = lose(client, count=90, partitions=3)
    args, differs = {**lost.args, "verify": "full"}, "differs in its timestamp"
    assert run_module.ok("kafka_restore", {**args, "shard": "1/3"})["records_verified"] == 30
    run_module.fail("kafka_restore", {**args, "shard": "2/3"}, differs, hook=AltersTimestamps())
    run_module.fail("kafka_restore", {**args, "shard": "3/3"}, differs)


def test_no_partition_is_compared_by_two_shares(client, lose, run_module):
    lost = lose(client, count=60)
    results = [run_module.ok("kafka_restore", {**lost.args, "verify": "full", "shard": f"{n}/2"}) for n in (1, 2)]
    assert [(each["records_verified"], each["complete"]) for each in results] == [(30, False), (30, True)]


def test_a_topic_created_but_not_yet_journalled_counts_as_created(client, lose, run_module):
    lost = lose(client, count=80)
    assert run_module("kafka_restore", lost.args, hook=SignalAtWrite(1, api="InitProducerId"))["killed"]
    assert client.count(lost.topic) == 0
    for check in (True, False):
        assert run_module.ok("kafka_restore", lost.args, check=check)["created"] == [lost.topic]
    lost.assert_back()
    client.delete_topic(lost.topic)
    client.create_topic(lost.topic, partitions=2)
    assert run_module.ok("kafka_restore", lost.args, check=True)["created"] == []


@pytest.mark.long
def test_abandon_lifts_the_fence_of_a_merge_that_was_killed_while_it_saved_the_topic(client, lose, run_module):
    lost = lose(client)
    client.create_topic(lost.topic, partitions=2)
    client.produce(lost.topic, 5)
    fenced = SignalAtWrite(1, "after", "IncrementalAlterConfigs")
    assert run_module("kafka_restore", {**lost.args, "on_conflict": "merge"}, hook=fenced)["killed"]
    assert client.overrides(lost.topic)
    assert run_module.ok("kafka_restore", {**lost.args, "abandon": True})["changed"]
    assert client.overrides(lost.topic) == {}


@pytest.mark.long
def test_a_merge_fills_what_an_abandoned_restore_left_out(client, lose, run_module):
    lost = lose(client, partitions=1)
    assert run_module("kafka_restore", lost.args, hook=AtBatch(3))["killed"]
    client.produce(lost.topic, ["later"])
    run_module.ok("kafka_restore", {**lost.args, "abandon": True})
    run_module.ok("kafka_restore", {**lost.args, "on_conflict": "merge", "verify": "full"})
    *restored, later = client.read(lost.topic)
    assert (restored, later.value) == (lost.records, b"later")
