"""Fillers: records with no key or value, which hold offsets until DeleteRecords or the log cleaner removes them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import accumulate

from ..._batches import codecs
from ..._batches.records import varint
from .rewrite_pack import Outgoing, Packer, small_varint
from .rewrite_select import Span

# A broker holds every record of a batch on its heap.
_MOST_A_BATCH = 1 << 16
MOST_AMONG_RECORDS = 1 << 12
_LONGEST = 10
_MOST_GROWTH = 28


@cache
def _fillers() -> tuple[memoryview, list[int]]:
    """All that a batch can hold, and where each begins."""
    bodies = (b"\0\0" + varint(number) + b"\x01\x01\0" for number in range(_MOST_A_BATCH))
    records = [bytes([2 * len(body)]) + body for body in bodies]
    return memoryview(b"".join(records)), [0, *accumulate(map(len, records))]


@lru_cache(8)
def _batch(count: int) -> Outgoing:
    # Stamped 0, they hold up neither a seek by time nor retention, and the first real batch opens a new segment.
    fillers, starts = _fillers()
    return Outgoing(codecs.compress(codecs.ZSTD, fillers[: starts[count]]), codecs.ZSTD, count, 0, 0)


def filler_batches(count: int, size_limit: int) -> Iterator[Outgoing]:
    while count:
        taken = min(count, _MOST_A_BATCH)
        while taken > 1 and _batch(taken).size > size_limit:
            taken //= 2
        yield _batch(taken)
        count -= taken


class SpacingPacker(Packer):
    """Keeps records as far apart as they were, with fillers between them."""

    def add_fillers(self, count: int) -> bool:
        """False if there is no room. They take the time of the batch's first record."""
        if not self.records or not self.has_room_for(0, count):
            return False
        fillers, starts = _fillers()
        self._out.write(fillers[starts[self.records] : starts[self.records + count]])
        self.records += count
        return True

    def add_spaced(self, body: bytes, spans: Sequence[Span], first: int, widest: int) -> int:
        """Add the spans from index `first` until full, or a hole is over `widest`. Returns where it ended."""
        (fillers, starts), write, tell = _fillers(), self._out.write, self._out.tell
        if not self.records:
            self._base_time = spans[first].timestamp
        room, taken, base_time, max_time = self.room - _MOST_GROWTH, self.records, self._base_time, self._max_time
        shift, index = taken - spans[first].offset, first
        for offset, timestamp, start, end in spans[first:]:
            place = offset + shift
            hole = place - taken
            if hole > widest or place >= _MOST_A_BATCH or (taken and tell() + end - start + hole * _LONGEST > room):
                break
            if hole:
                write(fillers[starts[taken] : starts[place]])
            head = small_varint(timestamp - base_time) + small_varint(place)
            write(small_varint(len(head) + 1 + end - start) + b"\0" + head + body[start:end])
            if timestamp > max_time:
                max_time = timestamp
            taken, index = place + 1, index + 1
        self.records, self._max_time = taken, max_time
        return index
