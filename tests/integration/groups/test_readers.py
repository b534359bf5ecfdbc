"""Finding the groups that read a topic."""

from __future__ import annotations

import pytest
from ansible_collections.failsafe.kafka.plugins.module_utils._api.groups import readers as groups
from ansible_collections.failsafe.kafka.plugins.module_utils._errors import ClusterError
from ansible_collections.failsafe.kafka.plugins.module_utils._model.readers import Reader
from ansible_collections.failsafe.kafka.plugins.module_utils._model.topics import TopicPartition

from tests.support.groups import EVERY_TYPE, connect, idle_group, live_member


@pytest.mark.parametrize("kind", EVERY_TYPE)
def test_finds_live_and_idle_groups(kafka, client, kind):
    topic, other = client.create_topic(partitions=2), client.create_topic()
    client.produce(topic, 10)
    idle, live = idle_group(client, kind, topic, {0: 1, 1: 4}), client.name()
    client.commit(client.name(), other, {0: 0})
    with live_member(client, kind, topic, live), connect(kafka) as cluster:
        readers = groups.read_readers(cluster, [topic])
        described = groups.describe_groups(cluster, [live, client.name("absent")])
        refused = groups.commit_offsets(
            cluster, {live: {TopicPartition(topic, 0): 0}}, share_groups=[live] if kind == "share" else []
        )
    found = {reader.group: reader for reader in readers.groups}
    assert readers.unreadable_reason is None
    assert found.keys() == {idle, live}
    assert found[idle] == Reader(idle, kind, frozenset(), {(topic, 0): 1, (topic, 1): 4})
    assert (found[live].type, found[live].live_topics) == (kind, {topic})
    (member,) = described[live].value.members
    assert set(member.assignment) & {(topic, 0), (topic, 1)}
    assert described[client.name("absent")].code == groups.GROUP_NOT_FOUND
    assert {outcome.code for outcome in refused.values()} <= groups.HAS_MEMBERS


@pytest.mark.core
def test_a_short_list_is_a_blind_spot(client, user):
    topic, group = client.create_topic(), client.name()
    client.commit(group, topic, {0: 0})
    caller = user().grant("describe", topic)
    with connect(caller) as cluster:
        readers = groups.read_readers(cluster, [topic])
        assert readers.groups == ()
        assert "allows describe on group *" in readers.unreadable_reason
        assert groups.find_groups(cluster, [group])[group].code == 30
        caller.grant("describe", cluster=True)
        assert "allows describe on group" in groups.read_readers(cluster, [topic]).unreadable_reason
    with connect(user().grant("describe", topic).grant("describe", group="*")) as cluster:
        readers = groups.read_readers(cluster, [topic])
        assert [reader.group for reader in readers.groups] == [group]
        # Other tests' live KIP-848 and share groups are on topics that this caller may not describe.
        assert "group *" not in (readers.unreadable_reason or "")


@pytest.mark.min_kafka("4.1")
def test_a_share_group_that_gets_no_answer_is_asked_again(client, proxy):
    topic = client.create_topic()
    client.produce(topic, 3)
    group = idle_group(client, "share", topic, {0: 2})
    proxy.swallow_reply(90, 1)
    with connect(proxy, timeout=3) as cluster:
        assert groups.read_group_offsets(cluster, [group])[group].value[topic, 0].offset == 2
    assert proxy.faults_fired == 1


def test_leases_are_not_readers(kafka, client):
    topic, journal = client.create_topic(), client.name("journal")
    client.commit(f"{journal}.lease", topic, {0: 0})
    with connect(kafka, journal_topic=journal) as cluster:
        assert groups.read_readers(cluster, [topic]).groups == ()


@pytest.mark.exclusive
@pytest.mark.long
def test_a_silent_broker_is_not_an_empty_list(three_brokers, client_of):
    client = client_of(three_brokers)
    topic = client.create_topic()
    client.commit(client.name(), topic, {0: 0})
    with connect(three_brokers, timeout=1) as cluster:
        three_brokers.kill(2, 3)
        with pytest.raises(ClusterError, match="Cannot list the groups"):
            groups.read_readers(cluster, [topic])
