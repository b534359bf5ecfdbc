"""Plan, approve and apply through ansible-runner, which is how AWX runs a playbook and passes on its artifacts."""

import json

import ansible_runner
import pytest

from tests.support.environment import ROOT, as_variables, clean_environment

pytestmark = pytest.mark.ansible


@pytest.fixture
def node(kafka, tmp_path_factory):
    def run(playbook, extra_vars):
        job = ansible_runner.run(
            private_data_dir=str(tmp_path_factory.mktemp("job")),
            playbook=playbook,
            extravars=extra_vars,
            envvars=clean_environment({"ANSIBLE_CONFIG": ROOT / "ansible.cfg", **as_variables(kafka.connection)}),
            cancel_callback=lambda: False,  # Without one, it takes over the test run's signal handlers.
            quiet=True,
        )
        stats = next(event for event in job.events if event["event"] == "playbook_on_stats")
        # AWX keeps artifacts as JSON.
        artifacts = json.loads(json.dumps(stats["event_data"].get("artifact_data", {}), sort_keys=True))
        with job.stdout as output:
            return job.status, artifacts, output.read()

    return run


def test_the_apply_node_does_what_was_approved_and_no_more(kafka, client, node):
    planned = client.create_topic(partitions=1)
    client.produce(planned, 3)
    survey = {"truncate_cluster_id": kafka.cluster_id, "truncate_pattern": f"{client.prefix}*"}
    applying = {**survey, "truncate_execute": True, "truncate_require_plan": True}

    status, _artifacts, output = node("failsafe.kafka.truncate", applying)
    assert (status, "truncate_plan is not" in output) == ("failed", True)

    status, artifacts, output = node("failsafe.kafka.truncate", survey)
    assert status == "successful", output
    assert "# loses 3 records" in output

    newcomer, group = client.create_topic(partitions=1), client.name()
    client.produce(planned, 2)
    client.produce(newcomer, 4)
    client.commit(group, newcomer, {0: 0})
    client.delete_records(newcomer, 1)

    status, _artifacts, output = node("failsafe.kafka.truncate", {**applying, **artifacts})
    assert status == "successful", output
    assert [record.offset for record in client.read(planned)] == [3, 4]
    assert (client.count(newcomer), client.committed(group, newcomer)) == (3, {0: 0})


@pytest.mark.long
def test_a_topic_created_anew_since_the_approval_is_refused(client, node, tmp_path):
    topic = client.create_topic()
    survey = {"decommission_topics": topic, "decommission_backup_to": str(tmp_path)}
    _status, artifacts, _output = node("failsafe.kafka.decommission", survey)
    client.delete_topic(topic)
    client.create_topic(topic)
    status, _artifacts, output = node(
        "failsafe.kafka.decommission", {**survey, **artifacts, "decommission_execute": True}
    )
    assert (status, "[drift]" in output) == ("failed", True)
    assert client.exists(topic)
