from __future__ import annotations

from ansible_collections.failsafe.kafka.plugins.module_utils._backup.fingerprint import task_fingerprint


def test_secrets_guards_and_topic_names_do_not_count():
    task = {"resource_type": "broker", "name": "1", "config": {"log.retention.ms": 5}}
    secret = {"config": {**task["config"], "ssl.key.password": "x"}, "sasl_password": "y", "allow": ["data_loss"]}
    assert task_fingerprint(task) == task_fingerprint({**task, **secret})
    assert task_fingerprint({"topics": ["a", "b"], "state": "absent"}) == task_fingerprint(
        {"name": "a", "state": "absent"}
    )


def test_different_cuts_differ():
    tasks = [
        {"resources": [{"resource_type": "broker", "name": name, "config": {"log.retention.ms": time}}]}
        for name in "12"
        for time in (5, 6)
    ]
    tasks += [{"topics": [{"name": "a", "state": state}]} for state in ("present", "absent")]
    tasks += [{"offsets": {"a": {0: 5, "1": offset}}} for offset in (5, 6)]
    assert len(set(map(task_fingerprint, tasks))) == len(tasks)
