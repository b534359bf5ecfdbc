"""kafka_consumer_group_info, and the guards that look at groups."""

from __future__ import annotations

import pytest

from tests.support.groups import EVERY_TYPE, idle_group, live_member

MODULE = "kafka_consumer_group_info"


@pytest.mark.core
def test_lag_leaves_out_what_has_expired(client, run_module, orders, billing):
    client.delete_records(orders, 7)
    client.commit(billing, client.create_topic(), {0: 0})
    result = run_module.ok(MODULE, {"topics": orders})
    (group,) = result["groups"]
    assert (group["name"], group["type"], group["state"], group["members"]) == (billing, "classic", "empty", [])
    shown = [(item["offset"], item["start_offset"], item["lag"], item["expired"]) for item in group["offsets"]]
    assert (shown, group["lag"]) == ([(5, 7, 3, 2), (5, 0, 5, 0)], 8)
    assert (result["complete"], result["writes"]) == (True, 0)


@pytest.mark.parametrize("kind", EVERY_TYPE)
def test_a_live_group_is_shown_and_keeps_its_topic_from_deletion(client, run_module, orders, billing, kind):
    live = client.name()
    with live_member(client, kind, orders, live):
        states = ["stable", "reconciling", "assigning"]
        (group,) = run_module.ok(MODULE, {"group_pattern": f"{client.prefix}*", "states": states})["groups"]
        refused = run_module.fail("kafka_topic", {"name": orders, "state": "absent"}, match=f"live members of {live}")
    (member,) = group["members"]
    assert (group["name"], group["type"], member["topics"], member["host"]) == (live, kind, [orders], "127.0.0.1")
    assert {"topic": orders, "partition": 0} in member["assignment"]
    assert [refusal["guard"] for refusal in refused["refusals"]] == ["in_use"]
    assert client.exists(orders)


@pytest.mark.parametrize("kind", EVERY_TYPE)
def test_unread_records_are_kept_for_every_type_of_group(client, run_module, orders, kind):
    group = idle_group(client, kind, orders, {0: 10, 1: 7})
    deletion = {"name": orders, "state": "absent", "require_consumed": True}
    refused = run_module.fail("kafka_topic", deletion, match=f"group {group} has not read 3 records")
    assert [refusal["guard"] for refusal in refused["refusals"]] == ["unread"]
    run_module.ok("kafka_consumer_group", {"name": group, "topics": orders, "to": "latest"})
    run_module.ok("kafka_topic", deletion)
    assert not client.exists(orders)


def test_hidden_groups_are_never_absent(client, run_module, user, orders, billing):
    caller = user().grant("describe", orders)
    run_module.fail(MODULE, {"name": billing}, cluster=caller, match=f"allows describe on group {billing}")
    result = run_module.ok(MODULE, {"topics": orders}, cluster=caller)
    assert (result["groups"], result["complete"]) == ([], False)
    assert "allows describe on group *" in result["warnings"][0]


@pytest.mark.min_kafka("3.0")
def test_requests_do_not_grow_with_the_groups(client, run_module, orders):
    names = [client.name() for _ in range(200)]
    run_module.ok("kafka_consumer_group", {"name": names, "topics": orders, "to_offset": 4})
    result = run_module.ok(MODULE, {"group_pattern": f"{client.prefix}*"})
    assert [group["lag"] for group in result["groups"]] == [12] * 200
    assert sum(result["requests"].values()) < 20
