"""The benchmark runs, notices a wrong result, and agrees with the docs. No time is asserted."""

import pytest

from tests.benchmarks import page, tables
from tests.benchmarks.bench import Bench
from tests.benchmarks.datasets import Dataset
from tests.benchmarks.sheet import OSO, OURS, Sheet
from tests.benchmarks.stopwatch import Timing
from tests.benchmarks.topics import Topics
from tests.benchmarks.transfers import RoundTrip


@pytest.mark.long
def test_a_round_trip_is_timed_and_checked(kafka, client, tmp_path):
    sheet = Sheet("lz4-16k")
    with Bench(tmp_path, fixed_rounds=1) as bench:
        bench.data_kafka = Topics(kafka)
        RoundTrip(Dataset(client.name(), records=600))(bench, sheet)
    assert sheet.facts["records"] == 600
    assert sheet.runs["backup"][OURS]["stored_mib"] > 0
    assert "| lz4, 16 KB batches | restore |" in tables.headline({sheet.name: sheet.as_json()})


@pytest.mark.parametrize("change", [{"key": b"j"}, {"value": b"w"}, {"timestamp": 2}, {"partition": 1}, {}])
def test_the_digest_tells_records_apart(kafka, client, change):
    record, digests = {"key": b"k", "value": b"v", "timestamp": 1, "partition": 0}, []
    for written in (record, {**record, **change}):
        topic = client.create_topic(partitions=2, config={"retention.ms": "-1"})
        client.produce(topic, [written])
        digests.append(Topics(kafka).digest([topic]))
    assert (digests[0] != digests[1]) == bool(change)


def test_the_docs_show_the_recorded_results():
    for file, text in page.documents().items():
        assert file.read_text() == text, "Run python -m tests.benchmarks.page"


def test_a_loss_is_shown_as_one():
    sheet = Sheet("singles")
    for ours, theirs in [(5, 2), (3, 1), (9, 2)]:
        sheet.add("restore", OURS, Timing(ours, 0, 0), less=1)
        sheet.add("restore", OSO, Timing(theirs, 0, 0))
    line = tables.headline({sheet.name: sheet.as_json()}).splitlines()[-1]
    assert "| 4.00 | 2.00 | 0.50 (0.25 to 0.50), **slower** | 5.00 | 0.33 |" in line
