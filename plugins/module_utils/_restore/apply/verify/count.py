"""Counting what the broker serves in each restored partition, against the plan."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from ...._api.offsets import EARLIEST, LATEST, read_offsets
from ...._archive.reading.source import PartitionSource
from ...._batches.batches import CONTROL
from ...._client.cluster import Cluster
from ...._model.topics import TopicPartition
from ...._runtime.progress import Progress
from ...._units import LONG_MAX
from ...offsets.original.cleaning import compacts
from ...planning import limits
from ...producing.target import fetched_batches
from .compare import compare_records
from .partition import RestoredPartition

# Of a log on the broker's disk, against the backup's batches.
_MOST_GROWTH, _MOST_BYTES_A_HOLE = 2, 78


class Served(NamedTuple):
    records: int
    flaw: str | None = None
    """If they are not what the plan has, less what the topic's own configs have removed since."""


def count_served(
    cluster: Cluster, partitions: Mapping[TopicPartition, RestoredPartition], progress: Progress
) -> dict[TopicPartition, Served]:
    """Each batch was seen to land, and only a cleaner takes records from a log's middle. So only such a log is read."""
    keys = [key for key, each in partitions.items() if each.offsets.span]
    starts, ends = (read_offsets(cluster, keys, which) for which in (EARLIEST, LATEST))
    served = dict.fromkeys(partitions, Served(0))
    served |= {key: _by_offsets(partitions[key], range(starts[key], ends[key])) for key in keys}
    ranges = {
        key: (max(starts[key], each.offsets.span.start), each.offsets.span.stop)
        for key in keys
        if not served[key].flaw and ((each := partitions[key]).had_fillers or compacts(each.values))
    }
    counts = dict.fromkeys(ranges, 0)
    for key, batch, _data in fetched_batches(cluster, ranges, may_expire=True):
        if batch.producer_id == partitions[key].producer_id and not batch.attributes & CONTROL:
            counts[key] += batch.records
    doubtful = {key: partitions[key] for key, count in counts.items() if count != served[key].records}
    meter = progress.meter("Counting", sum(each.source.records for each in doubtful.values()))
    differences = compare_records(cluster, doubtful, meter, second_client=False)
    for key, each in doubtful.items():
        flaw = f"{_shortfall(counts[key], each.source)}: {differences[key]}" if key in differences else None
        served[key] = Served(counts[key], flaw)
    return served


def _by_offsets(partition: RestoredPartition, log: range) -> Served:
    source, span = partition.source, partition.offsets.span
    cut = partition.offsets.records_before(log.start, source) if log.start > span.start else 0
    if log.stop < span.stop:
        records = partition.offsets.records_before(log.stop, source) - cut
        return Served(records, f"{_shortfall(records, source)}: its log ends at {log.stop}, not {span.stop}")
    if cut and not _may_have_expired(partition, cut, log.stop):
        flaw = f"{_shortfall(source.records - cut, source)}: those before offset {log.start} were deleted"
        return Served(source.records - cut, flaw)
    return Served(source.records - cut)


def _shortfall(served: int, source: PartitionSource) -> str:
    return f"the broker serves {served:,} of its {source.records:,} records"


def _may_have_expired(partition: RestoredPartition, count: int, log_end: int) -> bool:
    """Whether the topic's own retention explains that its first `count` records are gone."""
    source, expiry = partition.source, limits.expiry(partition.values, time.time_ns() // 1_000_000)
    kept, span = limits.kept_bytes(partition.values), partition.offsets.span
    # Only the broker knows what other producers' records weigh.
    if kept < LONG_MAX and (partition.offsets.is_shared or log_end > span.stop):
        return True
    holes = len(span) - source.records
    if _MOST_GROWTH * source.raw_size + _MOST_BYTES_A_HOLE * holes > kept:
        return True
    for part in source.parts:
        latest, taken = part.segment.max_timestamp, min(count, part.records)
        if taken and (latest is None or latest >= expiry):
            records = islice(replace(source, parts=(part,)).decoded(), taken)
            if any(record.timestamp >= expiry for record in records):
                return False
        count -= taken
    return True
