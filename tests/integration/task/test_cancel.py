"""The ways that Ansible ends a task, of which most leave an ordinary module running."""

import signal

import ansible_runner
import pytest
import yaml

from tests.support.environment import ROOT, clean_environment
from tests.support.waiting import eventually

pytestmark = [pytest.mark.ansible, pytest.mark.core]
USUAL = {"retention.ms": "-1"}
LOWERED = {"retention.ms": "3600000"}


@pytest.fixture
def waiting(client):
    """A topic, and a task that lowers its retention and waits for minutes, since nothing can expire."""
    topic = client.create_topic(config=USUAL)
    client.produce(topic, [{"value": "old", "timestamp": 1_700_000_000_000}, {"value": "young"}])
    return topic, {"topics": topic, "time": "1h", "temporary": True, "allow": ["data_loss"]}


@pytest.fixture
def caller(user, waiting):
    """Without sight of the broker's configs, it assumes Kafka's usual five minutes between retention checks."""
    journal = "_failsafe.kafka"
    return (
        user()
        .grant("delete alter_configs", waiting[0])
        .grant("read write create", journal)
        .grant("read", group=journal, prefixed=True)
    )


def test_ctrl_c(client, waiting, caller, playbook):
    topic, args = waiting
    running = playbook.start([{"failsafe.kafka.kafka_retention": args}], cluster=caller)
    eventually(lambda: "Waiting for Kafka's retention check" in running.output)
    assert client.overrides(topic) == LOWERED
    running.process.send_signal(signal.SIGINT)
    assert running.wait().failed
    eventually(lambda: client.overrides(topic) == USUAL)


def test_a_task_timeout(client, waiting, caller, playbook):
    topic, args = waiting
    for seconds in (4, 15, 60):
        run = playbook.fail([{"failsafe.kafka.kafka_retention": args, "timeout": seconds}], cluster=caller)
        if "Waiting for Kafka's retention check" in run.output:
            break
    else:
        pytest.fail(f"The task never got as far as borrowing: {run.output}")
    eventually(lambda: client.overrides(topic) == USUAL)


def test_an_ansible_runner_cancel(client, waiting, caller, tmp_path):
    topic, args = waiting
    task = {"failsafe.kafka.kafka_retention": {**caller.connection, **args}}
    (tmp_path / "play.yml").write_text(yaml.safe_dump([{"hosts": "localhost", "gather_facts": False, "tasks": [task]}]))
    shown = []
    run = ansible_runner.run(
        private_data_dir=str(tmp_path),
        playbook=str(tmp_path / "play.yml"),
        envvars=clean_environment({"ANSIBLE_CONFIG": ROOT / "ansible.cfg"}),
        settings={"pexpect_timeout": 0.2},
        event_handler=lambda event: shown.append(event.get("stdout", "")),
        cancel_callback=lambda: any("Waiting for Kafka's retention check" in line for line in shown),
        quiet=True,
    )
    assert run.status == "canceled"
    eventually(lambda: client.overrides(topic) == USUAL)


def test_a_kill_is_mended_by_the_next_run(client, waiting, caller, run_module, converges):
    topic, args = waiting
    task = run_module.start("kafka_retention", args, cluster=caller)
    eventually(lambda: client.overrides(topic) == LOWERED)
    task.kill()
    assert task.wait()["killed"]
    result = converges("kafka_retention", args)
    assert [change["action"] for change in result["plan"]["changes"]] == ["repair", "expire"]
    assert (client.overrides(topic), [record.value for record in client.read(topic)]) == (USUAL, [b"young"])
