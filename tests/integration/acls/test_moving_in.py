"""The export playbook, and playbooks that were written for ansible-kafka-admin."""

import pytest

from tests.support.acls import Acl


@pytest.mark.exclusive
def test_an_export_applies_with_no_change(open_kafka, client_of, playbook, tmp_path):
    client = client_of(open_kafka)
    config = {"cleanup.policy": "compact,delete", "min.cleanable.dirty.ratio": "0.10", "preallocate": "true"}
    topic = client.create_topic(partitions=3, config=config)
    client.create_topic("1.10")
    client.add_acls(Acl("User:{{ 6 * 7 }}", "read", topic), Acl("User:no", "read", f"{topic}: #", "group"))
    try:
        given = {"export_path": tmp_path / "kafka.yml", "export_pattern": f"{client.prefix}*, 1.10"}
        playbook.ok("failsafe.kafka.export", extra_vars=given, cluster=open_kafka)
        tasks = [
            {"ansible.builtin.include_vars": given["export_path"]},
            {"failsafe.kafka.kafka_topic": {"topics": "{{ kafka_topics }}", "purge_config": True}},
            {"failsafe.kafka.kafka_acl": {"acls": "{{ kafka_acls }}", "exclusive": "resource"}},
        ]
        assert not playbook.ok(tasks, cluster=open_kafka).changed

        before = client.overrides(topic), client.acls(topic)
        client.delete_topic(topic)
        client.remove_acls(*client.acls(topic))
        tasks[2]["failsafe.kafka.kafka_acl"]["allow"] = ["lockout"]
        playbook.ok(tasks, cluster=open_kafka)
        assert (client.overrides(topic), client.acls(topic)) == before
        assert client.partitions(topic) == [0, 1, 2]
    finally:
        client.delete_topic("1.10")


def test_the_old_names_and_options_work(client, playbook):
    topic, principal = client.name(), "User:old-timer"
    old = {"api_version": "2.4.0", "zookeeper": "127.0.0.1:2181", "kafka_sleep_time": 5, "mark_others_as_absent": False}
    entry = {
        "name": topic,
        "partitions": 2,
        "replica_factor": 1,
        "options": {"retention.ms": 574930},
        "state": "present",
    }
    acl = {
        "name": topic,
        "acl_resource_type": "topic",
        "acl_principal": principal,
        "acl_permission": "allow",
        "acl_pattern_type": "literal",
        "acl_host": "*",
    }
    quota = {"entity": {"user": topic}, "quotas": {"producer_byte_rate": 1000}}
    play = {
        "hosts": "localhost",
        "gather_facts": False,
        "collections": ["failsafe.kafka"],
        "module_defaults": {"group/failsafe.kafka.all": client.cluster.connection},
        "tasks": [
            {"kafka_topics": {**old, "topics": [{**entry, "force_reassign": False, "preserve_leader": False}]}},
            {"kafka_acl": {**acl, "acl_operation": "write"}},
            {"kafka_acls": {**old, "acls": [{**acl, "acl_operations": ["read"], "state": "present"}]}},
            {"kafka_users": {"users": [{"name": topic, "password": "long-enough-to-hit-nothing"}]}, "check_mode": True},
            {"kafka_quotas": {"entries": [quota]}, "check_mode": True},
        ],
    }
    run = playbook.ok([play], cluster=None)
    assert all(result["changed"] for result in run.results)
    assert f"+allow: write for {principal} on topic {topic}" in run.output
    assert (client.partitions(topic), client.overrides(topic)) == ([0, 1], {"retention.ms": "574930"})
    assert client.acls(topic) == {Acl(principal, "read", topic), Acl(principal, "write", topic)}
