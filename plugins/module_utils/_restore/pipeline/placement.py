"""Where a partition's records go when they keep their offsets, and what takes up the offsets between them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..._archive.manifest import PartitionBackup
from ..._batches.batches import TRANSACTIONAL
from ..._batches.records import read_varint
from .rewrite_select import EARLIEST, LATEST, wanted_batches
from .source import Part, Source

# Beyond so many, a repeated key may go unseen. Its older value is then compacted away, as it would be later anyway.
_MOST_KEYS = 1_000_000


class Placement(NamedTuple):
    """Fillers lead from `first` to `start`, and are cut off. Up to `clean_end` the holes get fillers, which the log
    cleaner removes; from there to `end` they get transaction markers."""

    first: int
    start: int
    clean_end: int
    end: int
    records: int
    records_to_clean_end: int = 0

    @property
    def needs_cleaner(self) -> bool:
        return self.clean_end > self.start

    @property
    def fillers(self) -> int:
        return self.clean_end - self.first - self.records_to_clean_end

    @property
    def markers(self) -> int:
        return self.end - self.clean_end - (self.records - self.records_to_clean_end)

    def cleaned_up_to(self, offset: int, source: Source) -> Placement:
        return self._replace(clean_end=offset, records_to_clean_end=source.records_before(offset))

    def sequence_at(self, offset: int, source: Source) -> int:
        """How many records and fillers lie before this offset. A marker takes no sequence number."""
        return offset - self.first if offset <= self.clean_end else self.fillers + source.records_before(offset)


def place(partition: PartitionBackup, source: Source, first: int) -> Placement:
    """With markers in every hole. A time window moves the start or the end to its first or last record."""
    start, end, parts = partition.start_offset, partition.end_offset, source.parts
    for gap in partition.gaps:
        start = gap.end_offset if gap.start_offset <= start < gap.end_offset else start
    if not parts and source.window != (EARLIEST, LATEST):
        start = end = first
    if parts and source.window.from_time != EARLIEST:
        start = next(source.runs(parts[0])).start
    if parts and source.window.until_time != LATEST:
        end = max(run.stop for run in source.runs(parts[-1]))
    return Placement(first, start, start, end, source.records)


def last_hole_for_cleaner(source: Source, start: int) -> int:
    """The offset of the record after the last hole that the log cleaner can make again; `start` if there is none.

    The cleaner also drops records that a later one supersedes. Up to a hole that it made itself there are none.
    """
    parts = source.parts
    if not any(part.segment.compacted for part in parts):
        return start
    ends = [start, *(part.segment.end_offset for part in parts)]
    first = next(_records(source, parts[:1]))
    # The cleaner spares the active segment, and only a record that is later than that segment's first closes it.
    too_early = 1 + (max(first.timestamp, 0) if first.offset == start else 0)
    for index in reversed(range(len(parts))):
        if not parts[index].is_dense or parts[index].segment.start_offset > ends[index]:
            # The part after it too, as a hole may lie at its end.
            found, transactional = _last_hole(source, parts[index : index + 2], ends[index], too_early)
            if transactional:
                return _last_hole(source, parts, start, too_early)[0] or start
            if found:
                return found
    return start


class _Record(NamedTuple):
    offset: int
    timestamp: int
    batch_offset: int
    transactional: bool
    key: bytes | None


def _records(source: Source, parts: Sequence[Part]) -> Iterator[_Record]:
    for part in parts:
        selection = source.selection(part)
        for batch in (batch for data in source.archive.read(part.segment) for batch in wanted_batches(data, selection)):
            body, transactional = batch.opened(), bool(batch.attributes & TRANSACTIONAL)
            for span in selection.spans(batch, body):
                length, at = read_varint(body, span.start)
                key = body[at : at + length] if length >= 0 else None
                yield _Record(span.offset, span.timestamp, batch.base_offset, transactional, key)


def _last_hole(source: Source, parts: Sequence[Part], reached: int, too_early: int) -> tuple[int | None, bool]:
    """Between transactions a hole may be a marker's instead. That one counts only while no key has repeated."""
    found, transactional, unique = None, False, True
    keys: set[int] = set()
    for record in _records(source, parts):
        transactional |= record.transactional
        by_cleaner = not transactional or record.batch_offset < record.offset
        if record.offset > reached and record.timestamp > too_early and (unique or by_cleaner):
            found = record.offset
        if unique:
            unique = record.key is not None and hash(record.key) not in keys
            keys = keys if len(keys) < _MOST_KEYS else set()
            keys.add(hash(record.key))
        reached = record.offset + 1
    return found, transactional
