"""awx_setup.yml, held to awx.awx's own specs and to what AWX requires of templates and workflows. No AWX runs."""

from __future__ import annotations

import json
import shutil
from collections import defaultdict
from pathlib import Path

import pytest
import yaml

from tests.install.shipped import PLAYBOOKS
from tests.localkafka.downloads import cached
from tests.support.checkout import command, uv
from tests.support.environment import COLLECTIONS, ROOT

VARIABLES = {
    "awx_setup_scm_url": "https://git.example.com/kafka.git",
    "awx_setup_image": "registry.example.com/failsafe-kafka",
    "awx_setup_credential_inputs": {"bootstrap_servers": "127.0.0.1:9092"},
    "awx_setup_backup_storage": "s3://kafka-backups/prod",
}


def fetch_awx_collection(folder):
    command(
        uv(), "pip", "install", "--no-deps", "--no-compile-bytecode", "--target", folder / "package", "ansible==11.*"
    )
    shutil.move(folder / "package/ansible_collections/awx", folder / "awx")
    shutil.rmtree(folder / "package")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """The arguments of each task, by module."""
    folder = tmp_path_factory.mktemp("awx")
    source = cached("awx-collection", "the awx.awx collection", fetch_awx_collection) / "awx"
    collection = shutil.copytree(source, folder / "ansible_collections/awx") / "awx"
    (collection / "plugins/action").mkdir(exist_ok=True)
    for module in (collection / "plugins/modules").iterdir():
        shutil.copyfile(Path(__file__).parent / "awx_stand_in/record.py", collection / "plugins/action" / module.name)
    environment = {"ANSIBLE_COLLECTIONS_PATH": f"{folder}:{COLLECTIONS}", "AWX_TASKS_FILE": folder / "tasks"}
    environment |= {"CONTROLLER_HOST": "http://127.0.0.1:9", "CONTROLLER_OAUTH_TOKEN": "unused"}
    command("ansible-playbook", "failsafe.kafka.awx_setup", "-e", json.dumps(VARIABLES), env=environment, cwd=folder)
    tasks = defaultdict(list)
    for name, arguments in map(json.loads, (folder / "tasks").read_text().splitlines()):
        tasks[name].append(arguments)
    return tasks


def questions(template):
    return {question["variable"]: question for question in template["survey_spec"]["spec"]}


def assert_answers_fit(answers, template):
    """AWX takes a variable that is a survey's question only as text, and any other only if the template asks."""
    for name, answer in answers.items():
        question = questions(template).get(name)
        assert isinstance(answer, str)
        assert answer in question.get("choices", [answer]) if question else template["ask_variables_on_launch"]


def test_every_playbook_gets_a_template(made):
    assert [each["playbook"] for each in made["job_template"]] == [f"playbooks/{name}.yml" for name in PLAYBOOKS]


def test_the_credential_type_reaches_awx_with_its_templates_unrendered(made):
    shipped = yaml.safe_load((ROOT / "awx/credential-type.yml").read_text())
    assert made["credential_type"][0]["injectors"] == shipped["injectors"]


def test_each_workflow_sets_only_what_its_template_asks_for(made):
    templates = {each["name"]: each for each in made["job_template"]}
    assert made["workflow_job_template"]
    for workflow in made["workflow_job_template"]:
        plan, approval, apply = workflow["workflow_nodes"]
        template = templates[apply["unified_job_template"]["name"]]
        assert approval["unified_job_template"]["type"] == "workflow_approval"
        assert_answers_fit(apply["extra_data"], template)
        assert apply["extra_data"].keys().isdisjoint(questions(workflow))
        assert template["ask_credential_on_launch"]
        assert plan["related"]["credentials"] == apply["related"]["credentials"] != []
        assert "job_type" not in plan or template["ask_job_type_on_launch"]


def test_the_schedule_answers_each_required_question(made):
    (schedule,) = made["schedule"]
    (template,) = (each for each in made["job_template"] if each["name"] == schedule["unified_job_template"])
    assert_answers_fit(schedule["extra_data"], template)
    assert {name for name, each in questions(template).items() if each["required"]} <= schedule["extra_data"].keys()
