"""Which stored segments a new backup may share. Pure: what the cluster and the storage say is passed in."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby

from ..._archive.manifest import PartitionBackup, Segment

_CRUMB_BYTES = 64 << 10
_MOST_CRUMBS_IN_A_ROW = 8


def fitting(segments: Iterable[Segment], start: int, end: int) -> tuple[Segment, ...]:
    """As many as lie within [start, end) without overlapping. Of two that begin together, the first given wins."""
    kept: list[Segment] = []
    reached = start
    for whole in sorted(segments, key=lambda segment: segment.start_offset):
        segment = _from(whole, start)
        if segment and segment.start_offset >= reached and segment.end_offset <= end:
            kept.append(segment)
            reached = segment.end_offset
    return tuple(kept)


def _from(segment: Segment, start: int) -> Segment | None:
    """What is left above a log start. Its records can be counted unread only if every offset holds one."""
    if segment.start_offset >= start:
        return segment
    if segment.end_offset > start and segment.records == segment.end_offset - segment.start_offset:
        return segment._replace(start_offset=start, records=segment.end_offset - start)
    return None


def without_crumbs(segments: Iterable[Segment]) -> tuple[Segment, ...]:
    """Less each long row of tiny segments, so that its records are read again into a few large ones."""
    kept: list[Segment] = []
    for tiny, group in groupby(segments, lambda segment: segment.raw_size < _CRUMB_BYTES):
        row = list(group)
        if not tiny or len(row) <= _MOST_CRUMBS_IN_A_ROW:
            kept += row
    return tuple(kept)


def uncovered(partition: PartitionBackup) -> Iterator[tuple[int, int]]:
    """The offset ranges that neither a segment nor a known gap accounts for."""
    reached = partition.start_offset
    covered = [*((segment.start_offset, segment.end_offset) for segment in partition.segments), *partition.gaps]
    for start, end in sorted(covered):
        if start > reached:
            yield reached, start
        reached = max(reached, end)
    if reached < partition.end_offset:
        yield reached, partition.end_offset
