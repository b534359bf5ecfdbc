"""A format-1 archive opens, and no damage to it gets past the readers or crashes them."""

from __future__ import annotations

import json
import shutil
from dataclasses import replace
from pathlib import Path

import crc32c
import kafka.record
import pytest
import zstandard
from ansible_collections.failsafe.kafka.plugins.module_utils._archive import manifest_json, segments
from ansible_collections.failsafe.kafka.plugins.module_utils._archive.catalog import Catalog
from ansible_collections.failsafe.kafka.plugins.module_utils._batches import batches
from ansible_collections.failsafe.kafka.plugins.module_utils._batches.records import decode_records
from ansible_collections.failsafe.kafka.plugins.module_utils._errors import InputError, StorageError
from ansible_collections.failsafe.kafka.plugins.module_utils._storage.locations import open_storage
from hypothesis import given, settings
from hypothesis import strategies as st

SAMPLE = Path(__file__).parents[2] / "samples" / "archive-format-1"
MANIFEST = "backups/second.manifest.json"
MANIFEST_BYTES = (SAMPLE / MANIFEST).read_bytes()
BACKUP = manifest_json.decode(MANIFEST_BYTES, "sample")
BATCHES = bytes(segments.read_segment(open_storage(str(SAMPLE)), next(BACKUP.segments())))
quick = settings(max_examples=300, derandomize=True, deadline=None, database=None)


@pytest.fixture
def copy(tmp_path):
    return Path(shutil.copytree(SAMPLE, tmp_path / "copy"))


def resealed(document):
    """A manifest with right checksums over any content."""
    summary, topics = (json.dumps(document[part]).encode() for part in ("summary", "topics"))
    sums = f'"summary_crc32c":"{segments.checksum(summary)}","topics_crc32c":"{segments.checksum(topics)}"'
    head = f'{{"format":1,"summary_bytes":{len(summary)},{sums},"summary":\n'.encode()
    return head + summary + b'\n,"topics":\n' + topics + b"\n}\n"


def test_the_sample_holds_the_records_that_a_consumer_saw():
    archive, backup = Catalog(open_storage(str(SAMPLE))).open("second")
    found = [
        [topic.name, each.partition, record.offset, record.timestamp, record.key.decode(), record.value.decode()]
        for topic in backup.topics
        for each in topic.partitions
        for segment in each.segments
        for data in archive.read(segment)
        for batch in batches.walk(data)
        for record in decode_records(data[batch.position : batch.end])
        if record.offset >= segment.start_offset
    ]
    assert found == [json.loads(line) for line in (SAMPLE / "expected.jsonl").read_text().splitlines()]
    assert manifest_json.decode(manifest_json.encode(backup), "again") == backup


def test_the_info_module_describes_the_sample(run_offline):
    listing = run_offline.ok("kafka_backup_info", {"storage": SAMPLE, "verify": True})
    assert [(each["backup_id"], each["records"]) for each in listing["backups"]] == [("first", 29), ("second", 30)]
    assert listing["bytes_verified"] >= sum(path.stat().st_size for path in SAMPLE.glob("segments/*/*"))
    args = {"storage": SAMPLE, "backup_id": "latest", "topics": "orders"}
    ((orders,),) = (each["topics"] for each in run_offline.ok("kafka_backup_info", args)["backups"])
    assert (orders["earliest_time"], orders["latest_time"]) == ("2026-01-01T00:00:00.000Z", "2026-01-01T00:00:23.000Z")
    assert (orders["config"], orders["groups"][0]["offset"]) == ({"retention.ms": "-1"}, 5)
    run_offline.fail("kafka_backup_info", {"storage": SAMPLE, "backup_id": "third"}, match="newest are: second, first")
    run_offline.fail("kafka_backup_info", {"storage": SAMPLE / "x", "verify": True}, match="no backup to verify")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.unlink(), "is missing"),
        (lambda path: path.write_bytes(path.read_bytes()[:-1]), "is cut short"),
        (lambda path: path.write_bytes(b"\1" + path.read_bytes()[1:]), "fails its checksum"),
    ],
)
def test_a_damaged_segment_is_named_before_any_of_it_is_given_out(copy, damage, message):
    archive, backup = Catalog(open_storage(str(copy))).open("second")
    segment = next(backup.segments())
    damage(copy / segment.key)
    with pytest.raises(StorageError, match=f"{segment.key}.*{message}"):
        next(archive.read(segment))
    assert list(archive.damaged(backup.segments())) == [segment]
    assert list(archive.absent(backup.segments())) == ([] if "checksum" in message else [segment])


def test_a_frame_that_unpacks_to_more_than_it_should_is_never_unpacked(copy):
    bomb, segment = zstandard.compress(bytes(1 << 24)), next(BACKUP.segments())
    (copy / segment.key).write_bytes(bomb)
    segment = segment._replace(size=len(bomb), encoding="zstd", checksum=segments.checksum(bomb))
    with pytest.raises(StorageError, match="does not unpack to"):
        segments.read_segment(open_storage(str(copy)), segment)


def test_an_unreadable_manifest_hides_no_other_backup_but_refuses_latest(copy):
    with (copy / MANIFEST).open("r+b") as file:
        file.truncate(manifest_json.MAX_MANIFEST_BYTES + 1)
    catalog = Catalog(open_storage(str(copy)))
    assert [each.backup_id for each in catalog.listing.backups] == ["first"]
    with pytest.raises(StorageError, match="over the limit of 128 MiB"):
        catalog.open("second")
    with pytest.raises(InputError, match=r"second\.manifest\.json"):
        catalog.choose("latest", ["orders"])


def test_a_later_format_asks_for_an_upgrade():
    with pytest.raises(StorageError, match=r"format 3.*Upgrade"):
        manifest_json.decode(MANIFEST_BYTES.replace(b'"format":1', b'"format":3'), "sample")


@pytest.mark.parametrize(
    "change",
    [
        *({"key": key} for key in ("../x", "/etc/passwd", "segments/../0", "segments/a/../../0", "s3://b/0", MANIFEST)),
        {"raw_size": segments.MAX_SEGMENT_BYTES + 1},
        {"position": -1},
        {"encoding": "rot13"},
    ],
)
def test_a_manifest_with_right_checksums_is_still_not_trusted(change):
    topic = BACKUP.topics[0]
    partition = replace(topic.partitions[0], segments=(topic.partitions[0].segments[0]._replace(**change),))
    forged = manifest_json.encode(replace(BACKUP, topics=(replace(topic, partitions=(partition,)),)))
    with pytest.raises(StorageError, match="is damaged"):
        manifest_json.decode(forged, "sample")


def test_a_manifest_cannot_carry_acls_for_other_resources():
    document = json.loads(MANIFEST_BYTES)
    assert manifest_json.decode(resealed(document), "sample") == BACKUP
    document["topics"][0]["acls"][0]["resource_name"] = "*"
    with pytest.raises(StorageError, match="for another resource"):
        manifest_json.decode(resealed(document), "sample")


@quick
@given(st.integers(0, len(MANIFEST_BYTES) - 1), st.integers(1, 255), st.booleans())
def test_any_changed_byte_or_cut_in_a_manifest_is_noticed(position, flip, cut):
    data = bytearray(MANIFEST_BYTES)
    data[position] ^= flip
    with pytest.raises(StorageError, match="The manifest sample"):
        manifest_json.decode(bytes(data[:position] if cut else data), "sample")


ODD_VALUES = [None, True, -1, 2**64, 1.5, "", "\ud800", [], {}, [[]], [None] * 14, {"a": 1}, "x" * 1000]


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], (dict, list)):
            yield from places(node[key])


def test_any_value_in_any_place_gives_a_clean_refusal_or_a_usable_backup():
    document, refused = json.loads(MANIFEST_BYTES), 0
    for node, key in list(places(document)):
        original = node[key]
        for node[key] in ODD_VALUES:
            try:
                backup = manifest_json.decode(resealed(document), "sample")
            except StorageError:
                refused += 1
            else:
                assert manifest_json.decode(manifest_json.encode(backup), "again") == backup
        node[key] = original
    assert refused > 1000


@quick
@given(st.integers(0, len(BATCHES) - 1), st.binary(min_size=1, max_size=8), st.integers(0, 70))
def test_the_batch_parsers_keep_only_sound_batches(position, junk, cut):
    data = (BATCHES[:position] + junk + BATCHES[position + len(junk) :])[: len(BATCHES) - cut]
    try:
        kept = b"".join(batches.committed(data, (), 0, 2**62).runs)
    except batches.BatchError:
        return
    assert all(kept[each.position + 16 : each.end] in BATCHES for each in batches.walk(kept, check_crc=True))


def test_old_message_formats_are_refused_by_name():
    message_v1 = (7).to_bytes(8) + (22).to_bytes(4) + bytes(4) + b"\1" + bytes(17)
    with pytest.raises(batches.BatchError, match="offset 7 are in message format v1"):
        batches.committed(message_v1, (), 0, 10)


@pytest.mark.parametrize("sample", [SAMPLE, SAMPLE.with_name("archive-format-2")], ids=["format 1", "format 2"])
def test_the_documented_reader_reads_the_sample(capsys, sample):
    page = (SAMPLE.parents[2] / "docs" / "internals/archive-format.md").read_text()
    source = page.split("```python\n")[1].split("```")[0]
    exec(source, {"root": sample, "json": json, "crc32c": crc32c, "zstandard": zstandard, "kafka": kafka})
    expected = [json.loads(line) for line in (sample / "expected.jsonl").read_text().splitlines()]
    assert capsys.readouterr().out.splitlines() == [f"{row[0]} {row[1]} {row[2]} {row[5]}" for row in expected]
