from __future__ import annotations

import pytest


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "storage"


@pytest.fixture
def back_up(run_module, folder):
    def run(topics, *, check=False, hook=None, **args):
        return run_module.ok("kafka_backup", {"storage": folder, "topics": topics, **args}, check=check, hook=hook)

    return run


@pytest.fixture
def listed(run_offline, folder):
    """The ids of the backups in the folder, all of which must verify."""

    def run():
        ids = [each["backup_id"] for each in run_offline.ok("kafka_backup_info", {"storage": folder})["backups"]]
        if ids:
            run_offline.ok("kafka_backup_info", {"storage": folder, "verify": True})
        return ids

    return run


@pytest.fixture
def restored(client, run_module):
    """The records that a restore of one topic's backup gives."""

    def run(result):
        (topic,), copy = result["topics"], client.name()
        args = {"storage": result["storage"], "backup_id": result["backup_id"], "topics": topic}
        run_module.ok("kafka_restore", {**args, "rename": {topic: copy}, "config": {"retention.ms": -1}})
        return client.read(copy)

    return run
