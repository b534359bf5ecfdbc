import json

import pytest

pytestmark = pytest.mark.core
LONG_AGO = 1_700_000_000_000


def filled(client, name=None, count=10):
    topic = client.create_topic(name, config={"retention.ms": -1})
    client.produce(topic, count, timestamp=LONG_AGO)
    return topic


def guards(result):
    return [refusal["guard"] for refusal in result["refusals"]]


def test_a_truncation_does_that_and_no_more(client, run_module, converges):
    topic = filled(client)
    args = {"pattern": f"{client.prefix}*", "state": "absent", "all": True}
    plan = run_module.ok("kafka_records", args, check=True)["plan"]
    client.produce(topic, ["later"])
    newcomer = client.create_topic(config={"cleanup.policy": "compact"})
    client.produce(newcomer, 3)
    result = converges("kafka_records", {**args, "approved_plan": json.dumps(plan, indent=1, sort_keys=True)})
    assert [record.value for record in client.read(topic)] == [b"later"]
    assert client.count(newcomer) == 3
    assert result["plan"] == plan
    assert result["warnings"] == [f"Not in approved_plan, and so left undone: truncate topic {newcomer}"]


@pytest.mark.min_kafka("3.0")
@pytest.mark.parametrize("refill", [0, 10])
@pytest.mark.parametrize(
    ("module", "args"),
    [
        ("kafka_topic", {"state": "absent"}),
        ("kafka_records", {"state": "absent", "all": True}),
        ("kafka_retention", {"time": "1d", "allow": ["data_loss"]}),
    ],
)
def test_a_topic_created_anew_is_drift(client, run_module, module, args, refill):
    topic = filled(client)
    plan = run_module.ok(module, {"topics": topic, **args}, check=True)["plan"]
    client.delete_topic(topic)
    filled(client, topic, refill)
    assert guards(run_module.fail(module, {"topics": topic, **args, "approved_plan": plan})) == ["drift"]
    assert client.count(topic) == refill


def test_another_cluster_is_drift(client, run_module, bare_kafka):
    args = {"name": client.name()}
    plan = run_module.ok("kafka_topic", args, check=True)["plan"]
    assert guards(run_module.fail("kafka_topic", {**args, "approved_plan": plan}, cluster=bare_kafka)) == ["drift"]


def test_a_deletion_holds_only_for_the_records_that_were_shown(client, run_module, converges, tmp_path):
    topic = filled(client)
    args = {"name": topic, "state": "absent"}
    args["approved_plan"] = run_module.ok("kafka_topic", args, check=True)["plan"]
    client.produce(topic, 2, timestamp=LONG_AGO)
    refused = run_module.fail("kafka_topic", args, match="got 2 records after the plan was made")
    assert guards(refused) == ["drift"]
    converges("kafka_topic", {**args, "backup_to": str(tmp_path)})
    assert not client.exists(topic)


def test_other_options_or_values_than_the_approved_are_drift(client, run_module, converges):
    topic, new = client.create_topic(config={"flush.ms": 1}), client.name()
    args = {"topics": [topic, new], "partitions": 2, "config": {"flush.ms": 2}}
    args["approved_plan"] = run_module.ok("kafka_topic", args, check=True)["plan"]
    assert guards(run_module.fail("kafka_topic", {**args, "partitions": 3})) == ["drift", "drift"]
    client.set_config(topic, {"flush.ms": 7})
    run_module.fail("kafka_topic", args, match="the plan takes flush.ms from 1 to 2, but now it would go from 7 to 2")
    client.set_config(topic, {"flush.ms": 1})
    converges("kafka_topic", args)
    assert client.overrides(topic) == client.overrides(new) == {"flush.ms": "2"}


def test_a_plan_with_no_changes_approves_none(client, run_module):
    args = {"pattern": f"{client.prefix}*", "state": "absent"}
    plan = run_module.ok("kafka_topic", args, check=True)["plan"]
    topic = client.create_topic()
    assert not run_module.ok("kafka_topic", {**args, "approved_plan": plan})["changed"]
    assert client.exists(topic)


def test_from_a_playbook_where_null_is_no_way_round(client, playbook):
    topic = filled(client)
    run = playbook.ok(
        f"""
        - name: Plan
          failsafe.kafka.kafka_records: {{topics: {topic}, state: absent, before_offset: 4}}
          check_mode: true
          register: planned
        - name: Null plan
          failsafe.kafka.kafka_records: {{topics: {topic}, state: absent, all: true, approved_plan: "{{{{ none }}}}"}}
          ignore_errors: true
        - name: Null storage
          failsafe.kafka.kafka_records: {{topics: {topic}, state: absent, all: true, backup_to: null}}
          ignore_errors: true
        - name: Null idleness
          failsafe.kafka.kafka_records: {{topics: {topic}, state: absent, all: true, require_idle: null}}
          ignore_errors: true
        - name: Apply
          failsafe.kafka.kafka_records:
            topics: {topic}
            state: absent
            all: true
            approved_plan: "{{{{ planned.plan | to_json }}}}"
        """
    )
    assert "approved_plan is empty" in run["Null plan"]["msg"]
    assert "backup_to is empty" in run["Null storage"]["msg"]
    assert "require_idle: '' is not a duration" in run["Null idleness"]["msg"]
    assert client.watermarks(topic) == {0: (4, 10)}
