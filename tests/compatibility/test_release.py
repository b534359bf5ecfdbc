"""Today's modules are held to what release 0.1.0 returned, and take the plans that it made."""

import hashlib
import json

import pytest

from tests.compatibility.tasks import PINS, SCENARIOS, key_paths, placeholders, replaced

# These plans name producer ids, times, or a digest of the topic's name, which no other run has.
PLANS_OF_THEIR_MOMENT = ("fence", "abort", "delete group")
RELEASED = json.loads(PINS.read_text())


def as_released(plan, today, client, folder):
    """The release's plan for this run's topics, with the digest that docs/safety/approved-plans.md describes."""
    plan = replaced(plan, placeholders(client, folder, today).items())
    text = json.dumps(plan, sort_keys=True, separators=(",", ":"))
    return {**plan, "digest": hashlib.sha256(text.encode()).hexdigest()[:32]}


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.__name__)
def test_results_and_plans(scenario, kafka, three_brokers, client_of, run_offline, tmp_path):
    cluster = three_brokers if SCENARIOS[scenario] == "three_brokers" else kafka
    client, pins, seen = client_of(cluster), RELEASED[scenario.__name__], []
    for label, module, args in scenario(client, tmp_path):
        pin, checked = pins[label], run_offline(module, args, cluster=cluster, check=True)
        assert set(pin["keys_in_check_mode"].split()) - key_paths(checked) == set(), label
        approved = {}
        if "plan" in pin and not pin["failed"] and label not in PLANS_OF_THEIR_MOMENT:
            approved = {"approved_plan": as_released(pin["plan"], checked["plan"], client, tmp_path)}
        result = run_offline(module, {**args, **approved}, cluster=cluster)
        assert (label, result["failed"], result["changed"]) == (label, pin["failed"], pin["changed"]), result.get("msg")
        assert set(pin["keys"].split()) - key_paths(result) == set(), label
        if "undo_id_prefix" in pin:
            assert result["undo"]["backup_id"].rpartition("-")[0] == pin["undo_id_prefix"]
        seen.append(label)
    assert seen == list(pins)


def test_the_plan_to_delete_a_group_has_the_digest_of_positions_that_the_release_made(client, run_module):
    topic, group = client.create_topic(), client.name("billing")
    client.commit(group, topic, {0: 0})
    plan = run_module("kafka_consumer_group", {"name": group, "state": "absent"}, check=True)["plan"]
    assert plan["changes"][0]["positions"] == hashlib.sha256(f"[('{topic}', 0, 0)]".encode()).hexdigest()[:16]
