"""The restore and drill roles, through their playbooks."""

from __future__ import annotations

import json
import re

import psutil
import pytest

from tests.support.backups import flip_a_byte, noise, segment_files
from tests.support.waiting import eventually


def test_plan_then_execute_with_a_surveys_text(client, saved, playbook, folder):
    first, second = client.create_topic(partitions=2), client.create_topic()
    client.produce(first, 10)
    before = client.read(first)
    saved([first, second])
    client.delete_topic(first)
    client.delete_topic(second)
    blanks = ("pattern", "until_time", "on_conflict", "backup_to", "allow", "max_topics", "acls", "consumer_groups")
    answers = {
        **{f"restore_{name}": "" for name in blanks},
        "restore_storage": folder,
        "restore_backup_id": "latest",
        "restore_topics": f"{first}\r\n{second}\r\n",
        "restore_partition_ids": "0",
        "restore_require_plan": "true",
    }
    planned = playbook.ok("failsafe.kafka.restore", extra_vars={**answers, "restore_execute": "false"})
    assert "+restored records: 5" in planned.output
    assert not client.exists(first)

    approved = {"restore_execute": "true", "restore_plan": json.dumps(planned.stats["restore_plan"])}
    playbook.ok("failsafe.kafka.restore", extra_vars={**answers, **approved})
    assert client.read(first) == before[:5]
    assert client.exists(second)


@pytest.mark.long
@pytest.mark.parametrize("role", ["restore", "drill"])
def test_the_roles_write_nothing_unasked(client, saved, playbook, folder, role):
    topic = client.create_topic()
    saved(topic)
    client.delete_topic(topic)
    given = {f"{role}_storage": folder, f"{role}_backup_id": "latest", f"{role}_execute": True}
    playbook.fail(f"failsafe.kafka.{role}", "A blank never means", extra_vars={**given, f"{role}_topics": ""})
    given[f"{role}_topics"] = topic
    playbook.fail(f"failsafe.kafka.{role}", "_plan is not", extra_vars={**given, f"{role}_require_plan": True})
    assert playbook.ok(f"failsafe.kafka.{role}", extra_vars=given, check=True).stats[f"{role}_plan"]["changes"]
    assert not [name for name in client.topics() if topic in name]


@pytest.mark.long
def test_three_hosts_of_which_one_is_killed(client, saved, playbook, folder, tmp_path):
    topic, group = client.create_topic(partitions=3), client.name()
    client.produce(topic, noise(600), config={"batch.num.messages": 5})
    client.commit(group, topic, {0: 10, 1: 20, 2: 30})
    before = client.read(topic)
    saved(topic)
    client.delete_topic(topic)
    inventory = tmp_path / "hosts.ini"
    inventory.write_text("[all:vars]\nansible_connection=local\n[all]\na\nb restore_max_rate=1kB\nc\n")
    variables = {"restore_hosts": "all", "restore_storage": folder, "restore_backup_id": "latest"}
    variables |= {"restore_topics": topic, "restore_execute": True}
    options = {"extra_vars": variables, "args": ["-i", inventory]}

    running = playbook.start("failsafe.kafka.restore", **options)
    eventually(lambda: all(f"changed: [{host}]" in running.output for host in "ac"), timeout=180)
    eventually(lambda: client.count(topic) > 400)
    family = psutil.Process(running.pid).children(recursive=True)
    (slow_host,) = (each for each in family if each.net_connections("tcp"))
    slow_host.kill()
    assert "not every shard is back" in running.wait().output
    assert client.committed(group, topic) == {}

    inventory.write_text(inventory.read_text().replace(" restore_max_rate=1kB", ""))
    rerun = playbook.ok("failsafe.kafka.restore", **options)
    assert sum(result["records_restored"] for result in rerun.of("kafka_restore")) < 200
    assert client.read(topic) == before
    assert client.committed(group, topic) == {0: 10, 1: 20, 2: 30}
    assert client.overrides(topic) == {}


@pytest.mark.long
def test_a_throttled_restore_shows_its_progress_and_runs_under_async(client, saved, playbook):
    topic, slow, background = client.create_topic(), client.name(), client.name()
    client.produce(topic, noise(300), config={"batch.num.messages": 5})
    args = saved(topic)
    run = playbook.ok(
        [
            {"failsafe.kafka.kafka_restore": {**args, "rename": {topic: slow}, "max_rate": "100kB"}},
            {"failsafe.kafka.kafka_restore": {**args, "rename": {topic: background}}, "async": 120, "poll": 1},
        ]
    )
    rates = re.findall(r"Restoring: \d+%, ([\d.]+) KiB/s, \w+ left", run.output)
    assert rates, run.output
    assert all(float(rate) < 125 for rate in rates)
    assert client.read(slow) == client.read(background) == client.read(topic)


def test_a_drill_verifies_reports_and_removes_only_what_it_made(client, saved, playbook, folder):
    topic = client.create_topic(partitions=2)
    bystander = client.create_topic(f"failsafe-drill-{client.name()}")
    client.produce(topic, 20, transaction="commit")
    client.produce(topic, 30)
    backup_id = saved(topic)["backup_id"]
    given = {"drill_storage": folder, "drill_pattern": "**", "drill_execute": "true"}
    run = playbook.ok("failsafe.kafka.drill", extra_vars=given)
    report = run.stats["drill_report"]
    assert (report["records"], report["backup_ids"], report["resumed"]) == (50, [backup_id], False)
    assert run.of("kafka_restore")[-1]["records_verified"] == 50
    assert "get new offsets" not in " ".join(run.output.split()), "nobody consumes a scratch topic"
    assert f"in {report['restore_seconds']} s" in " ".join(run.output.split())
    assert {name for name in client.topics() if client.prefix in name} == {topic, bystander}


@pytest.mark.long
def test_a_drill_fails_on_a_taken_name_and_on_damage(client, saved, playbook, folder):
    topic = client.create_topic()
    client.produce(topic, 50)
    saved(topic)
    taken = client.create_topic(f"failsafe-drill-{topic}")
    given = {"drill_storage": folder, "drill_topics": topic, "drill_execute": True}
    playbook.fail("failsafe.kafka.drill", "does not show that a drill made it", extra_vars=given)
    assert client.count(taken) == 0
    flip_a_byte(segment_files(folder)[0])
    playbook.fail("failsafe.kafka.drill", "fails its checksum", extra_vars={**given, "drill_prefix": "other-"})
    assert not client.exists(f"other-{topic}")


def test_a_drill_deletes_only_what_a_drill_made_and_wrote(client, saved, playbook, run_module, folder):
    topic = client.create_topic()
    client.produce(topic, 5)
    restore, given = saved(topic), {"drill_storage": folder, "drill_topics": topic, "drill_execute": True}
    for prefix, role in (("restored-", ""), ("drilled-", "drill")):
        args = {**restore, "backup_id": "latest", "rename_prefix": prefix}
        run_module.ok("kafka_restore", args, env={"FAILSAFE_KAFKA_ROLE": role})
        client.produce(prefix + topic, 500 if role else [])
        playbook.fail(
            "failsafe.kafka.drill", "does not show that a drill made", extra_vars={**given, "drill_prefix": prefix}
        )
        assert client.count(prefix + topic) == (505 if role else 5)


def test_a_plan_stays_text_in_a_vars_file(client, saved, playbook, run_module, tmp_path):
    topic, group = client.create_topic(), client.name("g{{ 7*7 }}")
    client.produce(topic, 5)
    client.commit(group, topic, {0: 2})
    args = saved(topic)
    client.delete_topic(topic)
    (tmp_path / "plan.json").write_text(json.dumps({"plan": run_module.ok("kafka_restore", args, check=True)["plan"]}))
    playbook.ok(
        [{"failsafe.kafka.kafka_restore": {**args, "approved_plan": "{{ plan }}"}}],
        args=["-e", f"@{tmp_path}/plan.json"],
    )
    assert client.committed(group, topic) == {0: 2}
