"""A local task runs from the installed collection, and must behave as a packed module does."""

import sys

import pytest

from tests.support.playbooks import core_version

pytestmark = pytest.mark.ansible
AWKWARD = "a'b\"c\\n'''\n\x00 {0} %s \u00e9 \U0001f600"


def producing(topic, **keywords):
    records = [{"key": "k", "value": AWKWARD}]
    return {"failsafe.kafka.kafka_records": {"topics": topic, "state": "present", "records": records}, **keywords}


@pytest.mark.parametrize("keywords", [{}, {"async": 60, "poll": 1}], ids=["in place", "packed"])
def test_any_text_arrives_whole(client, playbook, keywords):
    topic = client.create_topic()
    playbook.ok([producing(topic, **keywords)])
    assert [record.value for record in client.read(topic)] == [AWKWARD.encode()]


def test_the_chosen_python_runs_it_with_the_tasks_environment_and_no_file_of_arguments(client, playbook, tmp_path):
    python, ledger = tmp_path / "python", tmp_path / "ledger"
    python.write_text(f'#!/bin/sh\necho "$GREETING" "$#" >> "{ledger}"\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o700)
    variables = {"ansible_python_interpreter": "{{ folder }}/python", "folder": str(tmp_path)}
    playbook.ok([producing(client.create_topic(), vars=variables, environment={"GREETING": "hello"})])
    in_place = (2, 19) <= core_version() <= (2, 22)
    assert ledger.read_text() == f"hello {0 if in_place else 1}\n"


def test_files_beside_the_playbook_are_not_imported(client, playbook, kafka, tmp_path):
    for name in ("runpy", "json", "kafka"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the wrong one')")
    task = {"failsafe.kafka.kafka_topic_info": {**kafka.connection, "topics": client.create_topic()}}
    (tmp_path / "play.yml").write_text(str([{"hosts": "localhost", "gather_facts": 0, "tasks": [task]}]))
    assert len(playbook.ok(tmp_path / "play.yml")[0]["topics"]) == 1


@pytest.mark.skipif(core_version() < (2, 19), reason="older cores cannot omit the interpreter")
def test_an_omitted_interpreter_is_left_to_ansible(client, playbook):
    variables = {"ansible_python_interpreter": "{{ omit }}", "ansible_interpreter_python_fallback": [sys.executable]}
    topic = client.create_topic()
    playbook.ok([producing(topic, vars=variables)])
    assert client.count(topic) == 1


def test_a_switch_has_the_module_packed(client, playbook):
    run = playbook.ok([producing(client.create_topic())], env={"FAILSAFE_KAFKA_PACK_MODULES": "1"}, args=["-vvv"])
    assert "AnsiballZ_kafka_records" in run.output


def test_an_old_python_gets_one_clear_line(client, playbook, tmp_path):
    python = tmp_path / "python"
    python.write_text('#!/bin/sh\n[ "$1" = -c ] && echo "3.9.18 (main)" || { echo "ImportError: Self" >&2; exit 1; }\n')
    python.chmod(0o700)
    task = producing(client.name(), vars={"ansible_python_interpreter": str(python)})
    assert playbook.fail([task])[0]["msg"] == f"failsafe.kafka needs Python 3.11 or later, and {python} is 3.9"
