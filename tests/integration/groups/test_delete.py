"""kafka_consumer_group: deleting groups and offsets, and removing members."""

from __future__ import annotations

import pytest

from tests.support.groups import EVERY_TYPE, idle_group

MODULE = "kafka_consumer_group"


@pytest.mark.parametrize("kind", EVERY_TYPE)
def test_deletes_offsets_and_then_the_group(kafka, client, converges, run_module, orders, kind):
    group, other = idle_group(client, kind, orders, {0: 1, 1: 2}), client.create_topic()
    converges(MODULE, {"name": group, "type": kind, "topics": other, "to": "earliest"})
    result = converges(MODULE, {"name": group, "topics": orders, "state": "absent"})
    assert result["diff"][0]["before"] == f"{orders}[0]: 1\n{orders}[1]: 2\n"
    (left,) = run_module.ok("kafka_consumer_group_info", {"name": group})["groups"]
    assert (left["type"], [item["topic"] for item in left["offsets"]]) == (kind, [other])
    if kind != "share":
        assert (client.committed(group, orders), client.committed(group, other)) == ({}, {0: 0})
    converges(MODULE, {"name": group, "state": "absent"})
    assert run_module.ok("kafka_consumer_group_info", {"name": group})["absent"] == [group]
    assert client.committed(group, other) == {}


def test_a_live_group_may_forget_only_topics_that_it_does_not_read(client, run_module, converges, orders, billing):
    other = client.create_topic()
    client.commit(billing, other, {0: 0})
    with client.live_consumer(orders, group=billing):
        run_module.fail(MODULE, {"name": billing, "state": "absent"}, check=True, match="1 live member")
        run_module.fail(MODULE, {"name": billing, "state": "absent", "topics": orders}, check=True, match="live member")
        converges(MODULE, {"name": billing, "state": "absent", "topics": other})
    assert (client.committed(billing, orders), client.committed(billing, other)) == ({0: 5, 1: 5}, {})


@pytest.mark.parametrize("protocol", EVERY_TYPE[:2])
def test_removes_a_static_member_that_has_stopped(client, run_module, converges, orders, billing, protocol):
    with client.live_consumer(orders, group=billing, protocol=protocol, config={"group.instance.id": "node-1"}):
        pass
    task = {"name": billing, "topics": orders, "to": "earliest"}
    run_module.fail(MODULE, {**task, "remove_members": "node-2"}, match="1 live member: node-1 at 127.0.0.1")
    result = converges(MODULE, {**task, "remove_members": "node-*"})
    assert [change["action"] for change in result["plan"]["changes"]] == ["remove_members_of", "move"]
    assert client.committed(billing, orders) == {0: 0, 1: 0}
    assert client.admin.describe_consumer_groups([billing])[billing].result().members == []


def test_a_group_that_was_used_since_the_plan_is_not_deleted(client, run_module, orders, billing):
    task = {"name": billing, "state": "absent"}
    plan = run_module.ok(MODULE, task, check=True)["plan"]
    client.commit(billing, orders, {0: 6})
    run_module.fail(MODULE, {**task, "approved_plan": plan}, match="[drift]")
    assert client.committed(billing, orders) == {0: 6, 1: 5}


def test_a_lost_reply_is_no_failure(client, run_module, proxy, orders, billing):
    proxy.cut_reply(42, 1)
    assert run_module.ok(MODULE, {"name": billing, "state": "absent"}, cluster=proxy)["changed"]
    assert proxy.faults_fired == 1
    assert client.committed(billing, orders) == {}
