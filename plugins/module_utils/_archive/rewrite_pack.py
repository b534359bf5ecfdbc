"""Gathers records from opened batches into one new batch, numbered from zero.

Only a record's length, timestamp delta and offset delta are written anew; the rest is copied unread. These loops
run once a record, and are written for speed.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from . import codecs
from .batches import HEADER_SIZE, LENGTH_END, LOG_APPEND_TIME, TRANSACTIONAL
from .codecs import Bytes
from .records import batch_header, damaged, read_varint, varint
from .rewrite_select import BRIEF_HEADER, EARLIEST, Selection, Span, Stored

# The most that renumbering can add to a record: a longer length, timestamp delta and offset delta.
_MOST_GROWTH = 14
_CACHED_VARINTS = 1 << 15
_LONGEST_SHORT_RECORD, _LONGEST_MEDIUM_RECORD = 64, 8193


class _Varints(dict[int, bytes]):
    def __missing__(self, number: int) -> bytes:
        encoded = varint(number)
        if -_CACHED_VARINTS < number < _CACHED_VARINTS:
            self[number] = encoded
        return encoded


_VARINTS = _Varints()


class Outgoing(NamedTuple):
    """A batch that lacks only its header, which depends on who sends it and after what."""

    body: Bytes
    codec: int
    records: int
    base_time: int
    max_time: int

    @property
    def size(self) -> int:
        return HEADER_SIZE + len(self.body)

    def header(self, producer_id: int, epoch: int, sequence: int) -> bytes:
        return batch_header(
            self.body,
            codec=self.codec,
            count=self.records,
            base_time=self.base_time,
            max_time=self.max_time,
            producer_id=producer_id,
            epoch=epoch,
            sequence=sequence,
        )


class Packer:
    """One batch in the making, of at most `room` bytes before compression unless a single record is larger."""

    def __init__(self, room: int) -> None:
        self.room = room
        self.codec = codecs.NONE
        self.records = 0
        self._out = bytearray()
        self._base_time = 0
        self._max_time = EARLIEST

    def finish(self) -> Outgoing:
        codec, body = self.codec, codecs.compress(self.codec, self._out)
        if len(body) > max(self.room, len(self._out)):
            codec, body = codecs.NONE, self._out
        finished = Outgoing(body, codec, self.records, self._base_time, self._max_time)
        self.codec, self.records, self._out, self._max_time = codecs.NONE, 0, bytearray(), EARLIEST
        return finished

    def has_room_for(self, size: int, records: int) -> bool:
        return len(self._out) + size + records * _MOST_GROWTH <= self.room

    def add_spans(self, body: bytes, spans: Sequence[Span], first: int) -> int:
        """Add the spans from index `first` until full. Returns the index of the first that was left."""
        out, varints, room = self._out, _VARINTS, self.room - 2 * _MOST_GROWTH
        if not self.records:
            self._base_time = spans[first].timestamp
        for index in range(first, len(spans)):
            _offset, timestamp, start, end = spans[index]
            if self.records and len(out) + end - start > room:
                return index
            head = b"\0" + varints[timestamp - self._base_time] + varints[self.records]
            out += varints[len(head) + end - start] + head
            out += body[start:end]
            self.records += 1
            self._max_time = max(self._max_time, timestamp)
        return len(spans)

    def add_batch(self, batch: Stored, body: bytes) -> None:
        """Add every record of a batch for which there is room."""
        restamped = batch.attributes & LOG_APPEND_TIME
        base_time = batch.max_time if restamped else batch.base_time
        if not self.records:
            self._base_time = base_time
        out, varints, number, shift = self._out, _VARINTS, self.records, base_time - self._base_time
        position, size, last_seen, stamp = 0, len(body), -1, b""
        try:
            while position < size:
                low, high = body[position], body[position + 1]
                if low < 0x80:
                    start = position + 2
                    position += 1 + (low >> 1)
                elif high < 0x80:
                    start = position + 3
                    position += (low >> 1) + (high << 6) - 62
                else:
                    length, start = read_varint(body, position)
                    position = start + max(length, 0)
                    start += 1
                # Neighbours mostly share a timestamp.
                if body[start] == last_seen:
                    start += 1
                else:
                    last_seen = body[start] if body[start] < 0x80 else -1
                    time_delta, start = read_varint(body, start)
                    stamp = b"\0" + varints[shift if restamped else shift + time_delta]
                while body[start] > 0x7F:
                    start += 1
                start += 1
                head = stamp + varints[number]
                out += varints[len(head) + position - start] + head
                out += body[start:position]
                number += 1
        except IndexError as error:
            raise damaged(batch.base_offset) from error
        if position != size or number - self.records != batch.records:
            raise damaged(batch.base_offset)
        self.records, self._max_time = number, max(self._max_time, batch.max_time)

    def add_singles(self, view: memoryview, position: int, selection: Selection) -> int:
        """Add the plain one-record batches from `position` on, until full. Returns where it stopped."""
        out, varints, unpack = self._out, _VARINTS, BRIEF_HEADER.unpack_from
        first_offset, earliest, latest = selection.first_offset, selection.from_time, selection.until_time
        number, base_time, max_time = self.records, self._base_time, self._max_time
        size, room, last_time, stamp = len(view), self.room - _MOST_GROWTH, None, b""
        while position + HEADER_SIZE < size:
            offset, length, attributes, last_delta, _base, timestamp, count = unpack(view, position)
            start, end = position + HEADER_SIZE, position + LENGTH_END + length
            whole = end - start
            if count != 1 or last_delta or attributes & ~(TRANSACTIONAL | LOG_APPEND_TIME) or offset < first_offset:
                break
            if end > size or not 6 < whole <= _LONGEST_MEDIUM_RECORD or len(out) + whole > room:
                break
            # Past the length, the attributes, and two deltas that are zero.
            start += 4 if whole <= _LONGEST_SHORT_RECORD else 5
            if view[start - 1] or view[start - 2] or view[start - 3]:
                break
            if timestamp != last_time:
                if not earliest <= timestamp <= latest:
                    break
                if not number:
                    base_time = timestamp
                last_time, stamp, max_time = timestamp, b"\0" + varints[timestamp - base_time], max(max_time, timestamp)
            head = stamp + varints[number]
            out += varints[len(head) + end - start] + head
            out += view[start:end]
            number += 1
            position = end
        self.records, self._base_time, self._max_time = number, base_time, max_time
        return position
