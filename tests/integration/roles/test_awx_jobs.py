"""Jobs as AWX launches them: a template's variables, then the artifacts, then a survey's answers on top."""

import json
import re
import shlex

import pytest

from tests.install.shipped import survey_answers
from tests.support.acls import Acl
from tests.support.environment import COLLECTIONS

TRUNCATE = "failsafe.kafka.truncate"
LONG_AGO = 1_700_000_000_000
IN_A_JOB = {"AWX_PRIVATE_DATA_DIR": "/runner"}


@pytest.fixture
def launch(kafka, client, playbook):
    def run(template=(), artifacts=(), expect="ok", env=None, match=(), **answers):
        answers = {"truncate_cluster_id": kafka.cluster_id, "truncate_execute": "true", **answers}
        variables = {**dict(template), **dict(artifacts), **survey_answers("truncate", answers)}
        return getattr(playbook, expect)(TRUNCATE, *match, extra_vars=variables, env=env)

    return run


@pytest.fixture
def two_topics(client):
    """Each has two old records and a new one."""
    topics = [client.create_topic(config={"retention.ms": "-1"}) for _topic in range(2)]
    for topic in topics:
        client.produce(topic, [{"value": "old", "timestamp": LONG_AGO}] * 2 + ["new"])
    return topics


def test_a_blank_answer_weakens_nothing_and_the_summary_says_how_to_undo(
    client, launch, playbook, two_topics, tmp_path
):
    cut, spared = two_topics
    storage, records = tmp_path / "with space", client.read(cut)
    template = {
        "truncate_exclude": spared,
        "truncate_before_time": "2026-01-31T00:00:00Z",
        "truncate_backup_to": storage,
    }
    job = {"awx_user_name": "ops"}
    run = launch(
        {**template, **job}, truncate_pattern=f"{client.prefix}*", truncate_exclude="other", truncate_reason="42"
    )
    assert (client.count(cut), client.count(spared)) == (1, 3)
    listing = playbook.ok("failsafe.kafka.undo", extra_vars={"undo_storage": storage, "undo_id": ""})
    assert f"truncate {cut} (2 records)  by ops, User:ANONYMOUS" in listing["List them"]["msg"][0]
    undo = {"undo_storage": storage, "undo_id": run.stats["truncate_undo"]["backup_id"]}
    shown = playbook.fail("failsafe.kafka.undo", "set undo_on_conflict=merge", extra_vars=undo).output
    assert f"+++ after: restore topic {cut}" in shown
    _program, name, *args = shlex.split(run["Show the outcome"]["msg"][-1].removeprefix("To undo this: "))
    playbook.ok(name, args=args)
    assert client.read(cut) == records


def test_nothing_passed_at_launch_lifts_a_pin(client, launch, two_topics, tmp_path, run_module):
    cut, spared = two_topics
    pins = {"exclude": [spared], "before_time": "7d", "backup_to": str(tmp_path)}
    env = {"KAFKA_PINNED_OPTIONS": json.dumps(pins)}
    lifting = {"truncate_allow": "protected", "truncate_exclude": "", "_truncate_left_alone": []}
    assert launch(lifting, env=env, truncate_pattern=f"{client.prefix}*").stats["truncate_undo"]
    launch(lifting, env=env, expect="fail", match=["[pinned]"], truncate_topics=spared)
    for module, args, cause in [
        ("kafka_topic", {"name": spared, "allow": ["protected"]}, "Only an administrator"),
        ("kafka_records", {"topics": cut, "keep_records": 0}, "has pinned before_time"),
        ("kafka_records", {"topics": cut, "all": True, "backup_to": tmp_path / "other"}, "has pinned backup_to"),
    ]:
        run_module.fail(module, {**args, "state": "absent"}, env=env, match=cause)
    run_module.fail("kafka_topic", {"name": cut}, env={"KAFKA_PINNED_OPTIONS": "exclued: a"}, match="It can pin")
    assert (client.count(cut), client.count(spared)) == (1, 3)


def test_a_plan_is_for_one_jobs_work(client, launch, two_topics):
    first, second = two_topics
    planned = launch(truncate_topics=first, truncate_execute="false")
    launch(artifacts=planned.stats, expect="fail", match=["made for other topics"], truncate_topics=second)
    applied = launch({"truncate_require_plan": "true"}, planned.stats, truncate_topics=first)
    assert (client.count(first), client.count(second)) == (0, 3)
    client.produce(first, 1)
    launch(artifacts=applied.stats, truncate_topics=f"{first}, {second}")
    assert (client.count(first), client.count(second)) == (0, 0)


@pytest.mark.long
def test_a_plan_with_values_that_yaml_would_change_is_applied(client, playbook, tmp_path):
    config = {"retention.ms": "86400000", "preallocate": "false", "min.cleanable.dirty.ratio": "0.25"}
    topic = client.create_topic(config=config)
    client.add_acls(Acl("User:app", "read", topic))
    given = {"decommission_topics": topic, "decommission_backup_to": tmp_path, "decommission_watch_seconds": "0"}
    plan = playbook.ok("failsafe.kafka.decommission", extra_vars=given).stats
    done = playbook.ok("failsafe.kafka.decommission", extra_vars={**given, **plan, "decommission_execute": "true"})
    assert (client.exists(topic), client.acls(topic)) == (False, set())
    undo = done.stats["decommission_undo"]
    given = {"restore_storage": tmp_path, "restore_backup_id": undo["backup_id"], "restore_topics": topic}
    plan = playbook.ok("failsafe.kafka.restore", extra_vars=given).stats
    playbook.ok("failsafe.kafka.restore", extra_vars={**given, **plan, "restore_execute": "true"})
    assert client.overrides(topic) == config


@pytest.mark.core
def test_a_failure_is_a_few_plain_lines_with_the_way_on(client, launch, tmp_path):
    topic = client.create_topic(config={"cleanup.policy": "compact"})
    client.produce(topic, 1)
    (tmp_path / "ansible.cfg").touch()
    default_settings = {"ANSIBLE_CONFIG": tmp_path / "ansible.cfg", "ANSIBLE_COLLECTIONS_PATH": COLLECTIONS}
    from_the_setup = {"awx_job_id": 17, "awx_setup_name": "EU", "truncate_require_plan": True}
    for template, answers, words in [
        ({}, {}, "set truncate_force=true"),
        ({}, {"truncate_cluster_id": ""}, "give truncate_cluster_id"),
        (from_the_setup, {"truncate_execute": "false"}, "answer 'Compacted topics too' with true"),
        (from_the_setup, {}, "launch 'Truncate EU topics, with approval'"),
    ]:
        output = launch(template, expect="fail", env=default_settings, truncate_topics=topic, **answers).output
        failure = output[output.rindex("TASK [") : output.index("PLAY RECAP")]
        assert failure.count(words) == 1
        assert len(failure.splitlines()) < 25
        assert not re.search(r'failed_when|\{"|digest', failure)


def test_a_name_that_yaml_changes_stays_or_is_refused(client, launch, playbook, kafka):
    for name in ("007", "7"):
        client.produce(client.create_topic(name), 1)
    try:
        variables = {"truncate_cluster_id": kafka.cluster_id, "truncate_topics": "007", "truncate_execute": "true"}
        run = playbook(TRUNCATE, extra_vars=variables)
        assert (client.count("007"), client.count("7")) == (int(run.failed), 1)
        launch(truncate_topics="007,")
        assert (client.count("007"), client.count("7")) == (0, 1)
    finally:
        for name in ("007", "7"):
            client.delete_topic(name)


@pytest.mark.long
def test_slices_share_a_backup_in_a_folder_that_is_allowed(client, playbook, run_offline, tmp_path):
    topic = client.create_topic(partitions=4)
    client.produce(topic, 8)
    answers = survey_answers("backup", {"backup_storage": str(tmp_path / "storage"), "backup_topics": topic})
    for number in (1, 2):
        inventory = tmp_path / f"{number}.ini"
        inventory.write_text(f"slice{number} ansible_connection=local backup_shard={number}/2\n")
        run = playbook.ok(
            "failsafe.kafka.backup",
            extra_vars={**answers, "backup_allow": "local_storage", "awx_workflow_job_id": 9},
            args=["-i", inventory],
            env=IN_A_JOB,
        )
        assert run.of("kafka_backup")[0]["records"] == 4 * number
    (backup,) = run_offline.ok("kafka_backup_info", {"storage": tmp_path / "storage"})["backups"]
    assert (backup["backup_id"], backup["records"]) == ("awx-9", 8)


def test_the_credential_gives_the_storage_keys_and_the_export_is_an_artifact(client, playbook, s3, run_offline):
    topic, storage, key = client.create_topic(), s3.url(), "a key for these tests only"
    env = {f"KAFKA_STORAGE_{name.upper()}": str(value) for name, value in s3.storage_options.items()}
    env |= {"KAFKA_STORAGE_ACCOUNT_KEY": "", "KAFKA_ENCRYPTION_KEY": key}
    playbook.ok("failsafe.kafka.backup", extra_vars={"backup_storage": storage, "backup_topics": topic}, env=env)
    run_offline.fail("kafka_backup_info", {"storage": storage, "storage_options": s3.storage_options}, match="encrypt")
    run = playbook.ok("failsafe.kafka.export", extra_vars={"export_topics": topic, "export_path": "", "awx_job_id": 1})
    assert f"name: {topic}" in run.stats["export_yaml"]


def test_one_variable_protects_the_infrastructure(client, playbook):
    names = {
        label: client.create_topic(client.name(label))
        for label in ("connect-offsets", "a-changelog", "a-repartition", "other")
    }
    run = playbook.ok("failsafe.kafka.protect", extra_vars={"protect_infrastructure": "true"}, check=True)
    planned = str(run.stats["protect_plan"])
    assert [label for label, name in names.items() if name in planned] == ["connect-offsets", "a-changelog"]
