"""Fillers: records with no key or value, which hold offsets until DeleteRecords or the log cleaner removes them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import accumulate

from ..._batches import codecs
from ..._batches.records import damaged, read_varint, varint
from .rewrite_pack import TABLED, Outgoing, Packer, small_varint, varint_tables
from .rewrite_select import Span, Stored

# A broker holds every record of a batch on its heap.
_MOST_A_BATCH = 1 << 16
MOST_AMONG_RECORDS = 1 << 12
_LONGEST = 10
_MOST_GROWTH = 28


@cache
def _fillers() -> tuple[bytes, list[int]]:
    """All that a batch can hold, and where each begins."""
    bodies = (b"\0\0" + varint(number) + b"\x01\x01\0" for number in range(_MOST_A_BATCH))
    records = [bytes([2 * len(body)]) + body for body in bodies]
    return b"".join(records), [0, *accumulate(map(len, records))]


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
            if hole > widest or place >= TABLED or (taken and tell() + end - start + hole * _LONGEST > room):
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

    def add_spaced_batch(self, batch: Stored, body: bytes, hole: int) -> int:
        """Add a whole batch for which there is room, `hole` offsets after the last record. Returns its end offset.

        This does what `add_spaced` does, in one pass that is written for speed.
        """
        (fillers, starts), (numbers, lengths) = _fillers(), varint_tables()
        taken, first, shift = self.records, self.records + hole, batch.base_time - self._base_time
        parts: list[bytes] = []
        position = 0
        try:
            for _record in range(batch.records):
                low, high, _attributes, time, place = body[position : position + 5]
                # Most records have a length of two bytes, and deltas of one.
                if low & 0x81 == 0x80 and high < 0x80 and not (time | place) & 0x81:
                    start, time, place = position + 5, shift + (time >> 1), first + (place >> 1)
                    position += (low >> 1) + high * 64 - 62
                else:
                    length, start = read_varint(body, position)
                    position = start + length
                    time, start = read_varint(body, start + 1)
                    place, start = read_varint(body, start)
                    time, place = shift + time, first + place
                if place < taken or position <= start:
                    raise damaged(batch.base_offset)
                head = (numbers[time] if 0 <= time < TABLED else varint(time)) + numbers[place]
                length = len(head) + 1 + position - start
                lead = lengths[length] if length < TABLED else varint(length) + b"\0"
                parts += (fillers[starts[taken] : starts[place]], lead, head, body[start:position])
                taken = place + 1
        except (IndexError, ValueError) as error:
            raise damaged(batch.base_offset) from error
        if position != len(body) or taken > first + batch.last_delta + 1:
            raise damaged(batch.base_offset)
        self._out.write(b"".join(parts))
        self.records, self._max_time = taken, max(self._max_time, batch.max_time)
        return batch.base_offset + taken - first
