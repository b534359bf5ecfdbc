"""The sample of each archive format restores."""

import json
import shutil

import pytest

from tests.support.environment import ROOT

SAMPLES = ROOT / "tests/samples"


@pytest.mark.parametrize("number", [1, 2])
def test_a_sample_restores(client, run_module, tmp_path, number):
    sample = shutil.copytree(SAMPLES / f"archive-format-{number}", tmp_path / "sample")
    args = {"storage": sample, "backup_id": "second", "topics": "orders", "rename_prefix": client.prefix}
    run_module.ok("kafka_restore", {**args, "offsets": "original"})
    found = [
        ["orders", each.partition, each.offset, each.timestamp, each.key.decode(), each.value.decode()]
        for each in client.read(f"{client.prefix}orders")
    ]
    expected = map(json.loads, (sample / "expected.jsonl").read_text().splitlines())
    assert found == [row for row in expected if row[0] == "orders"]


def test_a_storage_in_format_1_carries_on_without_copying_its_records(client, run_module, tmp_path):
    topic = client.create_topic()
    client.produce(topic, 5)
    args = {"storage": tmp_path, "topics": topic}
    run_module.ok("kafka_backup", {**args, "backup_id": "old"})
    # A sample cannot have a live topic's id. A first backup has no pages, so it is in format 1 but for its number.
    manifest = tmp_path / "backups/old.manifest.json"
    manifest.write_bytes(manifest.read_bytes().replace(b'{"format":2,', b'{"format":1,'))
    (old_segment,) = tmp_path.glob("segments/*/*")
    client.produce(topic, 2)
    run_module.ok("kafka_backup", {**args, "backup_id": "new", "keep_last": 1})
    rows = json.loads((tmp_path / "backups/new.manifest.json").read_text())["topics"][0]["partitions"][0]["segments"]
    assert (tmp_path / rows[0][0], [row[8] for row in rows], manifest.exists()) == (old_segment, [5, 2], False)
    assert run_module.ok("kafka_backup_info", {"storage": tmp_path, "verify": True})["backups"][0]["records"] == 7
