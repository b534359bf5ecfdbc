"""`encryption_key` and kafka_storage_key, as tasks meet them."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.backups import flip_a_byte, noise
from tests.support.hooks import WithoutLibrary

ROOT = Path(__file__).parents[3]
SAMPLE, SAMPLE_KEY = ROOT / "tests/samples/encrypted-format-1", "the key of the encrypted sample"
KEY, NEW_KEY = "the first key of these tests", "the second key of these tests"


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def sample(folder):
    shutil.copytree(SAMPLE, folder)
    return {"storage": folder, "encryption_key": SAMPLE_KEY}


def test_nothing_is_readable_in_the_storage(client, converges, folder):
    topic, group = client.create_topic(config={"retention.ms": 987654321}), client.name()
    client.produce(topic, [{"key": "customer", "value": "a private value"}])
    client.commit(group, topic, {0: 1})
    converges("kafka_backup", {"storage": folder, "topics": topic, "backup_id": "nightly", "encryption_key": KEY})
    stored = repr(contents(folder))
    secrets = (topic, group, "customer", "a private value", "987654321", "nightly", KEY)
    assert [secret for secret in secrets if secret in stored] == []


def test_an_undo_is_encrypted_and_restores(client, run_module, folder):
    topic, env = client.create_topic(), {"KAFKA_ENCRYPTION_KEY": KEY}
    client.produce(topic, noise(200))
    before, deletion = client.read(topic), {"name": topic, "state": "absent", "backup_to": folder}
    run_module.ok("kafka_topic", deletion, env=env, check=True)
    assert not folder.exists()
    result = run_module.ok("kafka_topic", deletion, env=env)
    assert KEY not in str(result)
    run_module.fail("kafka_restore", {**result["undo"], "topics": topic}, match="is encrypted")
    run_module.ok("kafka_restore", {**result["undo"], "topics": topic}, env=env)
    assert client.read(topic) == before


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize(
    ("key", "cause"),
    [
        ({}, "takes no plain backup"),
        ({"encryption_key": KEY}, "encryption_key does not open"),
        ({"encryption_key": None}, "must be text"),
    ],
)
def test_a_missing_or_wrong_key_stops_a_deletion(client, run_module, sample, folder, check, key, cause):
    topic = client.create_topic()
    deletion = {"name": topic, "state": "absent", "backup_to": folder, **key}
    assert KEY not in str(run_module.fail("kafka_topic", deletion, check=check, match=cause))
    assert client.exists(topic)
    assert contents(folder) == contents(SAMPLE)


def test_a_plain_storage_is_not_taken_for_an_encrypted_one(run_offline):
    plain, env = {"storage": ROOT / "tests/samples/archive-format-1"}, {"KAFKA_ENCRYPTION_KEY": KEY}
    run_offline.fail("kafka_backup_info", plain, env=env, match="is not encrypted")
    assert run_offline.ok("kafka_backup_info", {**plain, "encryption_key": False}, env=env)["backups"]


def test_each_changed_file_is_named(run_offline, sample, folder):
    run_offline.ok("kafka_backup_info", {**sample, "verify": True})
    for name, data in contents(folder).items():
        flip_a_byte(folder / name)
        assert name in str(run_offline.fail("kafka_backup_info", {**sample, "verify": True}))
        (folder / name).write_bytes(data)


def test_keys_are_added_and_retired_without_rewriting_data(converges, run_offline, sample, folder):
    new = {**sample, "encryption_key": NEW_KEY}
    added = converges("kafka_storage_key", {**sample, "key": NEW_KEY}, cluster=None)
    run_offline.ok("kafka_backup_info", sample)
    run_offline.fail("kafka_storage_key", {**new, "key": NEW_KEY, "state": "absent"}, match="cannot retire itself")
    retired = converges("kafka_storage_key", {**new, "key": SAMPLE_KEY, "state": "absent"}, cluster=None)
    run_offline.fail("kafka_backup_info", sample, match="wrong or retired")
    run_offline.ok("kafka_backup_info", {**new, "verify": True})
    changed = {name for name, _data in contents(folder).items() ^ contents(SAMPLE).items()}
    assert changed == {"encryption/key-1.json", "encryption/key-2.json"}
    assert [key for key in (SAMPLE_KEY, NEW_KEY) if key in str([added, retired])] == []


def test_an_empty_storage_gets_both_keys_but_retires_none(run_offline, folder):
    task = {"storage": folder, "encryption_key": KEY, "key": NEW_KEY}
    run_offline.fail("kafka_storage_key", {**task, "state": "absent"}, match="no encrypted storage")
    run_offline.ok("kafka_storage_key", task)
    for key in (KEY, NEW_KEY):
        run_offline.ok("kafka_backup_info", {"storage": folder, "encryption_key": key})
    run_offline.fail("kafka_backup_info", {"storage": folder}, match="is encrypted")


def test_cryptography_is_needed_only_with_a_key(run_offline, sample, tmp_path):
    hook = WithoutLibrary("cryptography")
    run_offline.ok("kafka_backup_info", {"storage": tmp_path / "plain"}, hook=hook)
    run_offline.fail("kafka_backup_info", sample, hook=hook, match="pip install 'cryptography'")


def test_the_format_page_decrypts_the_sample(run_offline, sample, folder):
    (reader,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/internals/encryption.md").read_text(), re.DOTALL)
    plain = folder.with_name("plain")
    subprocess.run([sys.executable, "-c", reader, SAMPLE, plain], env={"KAFKA_ENCRYPTION_KEY": SAMPLE_KEY}, check=True)
    for place in (sample, {"storage": plain}):
        (backup,) = run_offline.ok("kafka_backup_info", {**place, "verify": True})["backups"]
        assert (backup["backup_id"], backup["records"]) == ("sample", 4)
