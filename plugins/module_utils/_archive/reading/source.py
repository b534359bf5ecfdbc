"""One partition of a backup, as the numbered run of records that a restore takes from it."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from ..._batches.batches import Buffer, walk
from ..._batches.records import Record, decode_records
from ..._batches.rewriting.selection import MAX_TIMESTAMP, MIN_TIMESTAMP, RecordFilter, Stored, tally, wanted_batches
from ..archive import Archive
from ..manifest import Segment

_MOST_BYTES_AHEAD = 4 << 20
_MOST_SEGMENTS_AHEAD = 8


class Window(NamedTuple):
    from_time: int = MIN_TIMESTAMP
    until_time: int = MAX_TIMESTAMP

    def selection(self, segment: Segment) -> RecordFilter:
        return RecordFilter(segment.start_offset, self.from_time, self.until_time)


class Part(NamedTuple):
    """A segment, and how many of its records lie in the window."""

    segment: Segment
    records: int

    @property
    def is_dense(self) -> bool:
        """Whether each of its offsets holds a record that is taken."""
        return self.records == self.segment.end_offset - self.segment.start_offset


@dataclass(frozen=True, slots=True)
class PartitionSource:
    """A record's place in this run is its index, and its sequence number in the target."""

    archive: Archive
    window: Window
    parts: tuple[Part, ...]

    @property
    def records(self) -> int:
        return sum(part.records for part in self.parts)

    @property
    def raw_size(self) -> int:
        return sum(part.segment.raw_size for part in self.parts)

    @property
    def memory(self) -> int:
        """The most that reading holds at once."""
        sizes = [self.archive.memory(part.segment) for part in self.parts]
        largest = max(sizes, default=0)
        return largest if self.archive.storage.is_folder else min(sum(sizes), largest + max(largest, _MOST_BYTES_AHEAD))

    def parts_from(self, index: int) -> tuple[Sequence[Part], int]:
        """The parts that hold the records from `index` on, and how many records of the first come before it."""
        for position, part in enumerate(self.parts):
            if index < part.records:
                return self.parts[position:], index
            index -= part.records
        return (), 0

    def records_before(self, offset: int) -> int:
        """Reads at most one segment."""
        total = 0
        for part in self.parts:
            segment = part.segment
            if segment.end_offset <= offset:
                total += part.records
            elif segment.start_offset < offset and part.is_dense:
                total += offset - segment.start_offset
            elif segment.start_offset < offset:
                total += sum(
                    tally(data, self.selection(part), [offset]).before[0] for data in self.archive.read(segment)
                )
        return total

    def runs(self, part: Part) -> Iterator[range]:
        """The offsets of its records. Neighbouring runs may touch."""
        if part.is_dense:
            yield range(part.segment.start_offset, part.segment.end_offset)
            return
        for selection, batch in self.batches([part]):
            if selection.takes_all(batch) and batch.is_dense:
                yield range(batch.base_offset, batch.base_offset + batch.records)
            else:
                yield from (
                    range(span.offset, span.offset + 1) for span in selection.spans(batch, batch.decompressed())
                )

    def offset_at(self, index: int) -> int:
        """The offset of the record that has this index. Reads at most one segment."""
        parts, skip = self.parts_from(index)
        return next(islice(chain.from_iterable(self.runs(parts[0])), skip, None))

    def batches(self, parts: Sequence[Part]) -> Iterator[tuple[RecordFilter, Stored]]:
        """Those that may hold a record that is taken, each with what tells which."""
        for part in parts:
            selection = self.selection(part)
            for data in self.archive.read(part.segment):
                yield from ((selection, batch) for batch in wanted_batches(data, selection))

    def decoded(self) -> Iterator[Record]:
        """Record by record, so by other code than that which rewrites the batches."""
        earliest, latest = self.window
        for segment, _count in self.parts:
            for data in self.archive.read(segment):
                for batch in walk(data):
                    for record in decode_records(memoryview(data)[batch.position : batch.end]):
                        if record.offset >= segment.start_offset and earliest <= record.timestamp <= latest:
                            yield record

    def selection(self, part: Part) -> RecordFilter:
        # Where the window is known to take everything, no batch need be decompressed to look.
        whole = part.records == part.segment.records
        return (Window() if whole else self.window).selection(part.segment)


class SegmentReader:
    """Gives each part's buffers in turn. With a pool, the next segments are on their way meanwhile."""

    def __init__(self, archive: Archive, parts: Sequence[Part], pool: Executor | None) -> None:
        self._archive = archive
        self._waiting = deque(parts)
        self._pool = pool
        self._ahead: deque[tuple[Part, Future[Iterator[Buffer]]]] = deque()
        self._read_ahead()

    def __iter__(self) -> Iterator[tuple[Part, Iterator[Buffer]]]:
        while self._ahead:
            part, buffers = self._ahead[0][0], self._ahead.popleft()[1].result()
            self._read_ahead()
            yield part, buffers
        for part in self._waiting:
            yield part, self._archive.read(part.segment)

    def _read_ahead(self) -> None:
        while self._pool and self._waiting and len(self._ahead) < _MOST_SEGMENTS_AHEAD:
            wanted = [self._waiting[0], *(part for part, _future in self._ahead)]
            if self._ahead and sum(self._archive.memory(part.segment) for part in wanted) > _MOST_BYTES_AHEAD:
                return
            part = self._waiting.popleft()
            self._ahead.append((part, self._pool.submit(self._begun, part.segment)))

    def _begun(self, segment: Segment) -> Iterator[Buffer]:
        buffers = self._archive.read(segment)
        return chain([next(buffers, b"")], buffers)
