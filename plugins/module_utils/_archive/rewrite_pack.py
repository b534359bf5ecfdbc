"""Gathers records from opened batches into one new batch, numbered from zero.

Only a record's length, timestamp delta and offset delta are written anew; the rest is copied unread. These loops
run once a record, and are written for speed.
"""

from __future__ import annotations

import struct
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from . import codecs
from .batches import HEADER_SIZE, LENGTH_END, LOG_APPEND_TIME, OPENED, TRANSACTIONAL
from .codecs import Bytes
from .records import batch_header, damaged, read_varint, varint
from .rewrite_select import EARLIEST, Selection, Span, Stored

# The most that renumbering can add to a record: a longer length, timestamp delta and offset delta.
_MOST_GROWTH = 14
_LONGEST_SHORT_RECORD, _LONGEST_MEDIUM_RECORD = 64, 8193
_TABLED = 1 << 14
_ONE_BYTE_NUMBERS = [raw >> 1 ^ -(raw & 1) for raw in range(0x80)]
_ZEROS = [0] * 0x80
# Length, attributes, last offset delta, max timestamp, record count, and the first record's second to fifth byte.
_SINGLE = struct.Struct(">8xi9xhi8xq14xixI")


@cache
def _tables() -> tuple[list[bytes], list[bytes]]:
    """The small numbers as varints; and as a record's length, which its attributes follow."""
    numbers = [varint(number) for number in range(_TABLED)]
    return numbers, [number + b"\0" for number in numbers]


def _varint(number: int) -> bytes:
    return _tables()[0][number] if 0 <= number < _TABLED else varint(number)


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
        return len(self._out) + size + records * _MOST_GROWTH <= self.room and self.records + records <= _TABLED

    def add_spans(self, body: bytes, spans: Sequence[Span], first: int) -> int:
        """Add the spans from index `first` until full. Returns the index of the first that was left."""
        out, room = self._out, self.room - 2 * _MOST_GROWTH
        if not self.records:
            self._base_time = spans[first].timestamp
        for index in range(first, len(spans)):
            _offset, timestamp, start, end = spans[index]
            if self.records and len(out) + end - start > room:
                return index
            head = b"\0" + _varint(timestamp - self._base_time) + _varint(self.records)
            out += _varint(len(head) + end - start) + head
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
        (numbers, lengths), time_deltas = _tables(), _ZEROS if restamped else _ONE_BYTE_NUMBERS
        position, shift = 0, base_time - self._base_time
        parts: list[bytes] = []
        try:
            for number in numbers[self.records : self.records + batch.records]:
                low = body[position]
                if low < 0x80:
                    start = position + 2
                    position += 1 + (low >> 1)
                elif (high := body[position + 1]) < 0x80:
                    start = position + 3
                    position += (low >> 1) + high * 64 - 62
                else:
                    length, start = read_varint(body, position)
                    position = start + max(length, 0)
                    start += 1
                low = body[start]
                if low < 0x80:
                    time = shift + time_deltas[low]
                    start += 1
                else:
                    time, start = read_varint(body, start)
                    time = shift if restamped else shift + time
                while body[start] > 0x7F:
                    start += 1
                head = (numbers[time] if 0 <= time < _TABLED else varint(time)) + number
                length = len(head) + position - start
                lead = lengths[length] if length < _TABLED else varint(length) + b"\0"
                parts += (lead, head, body[start + 1 : position])
        except IndexError as error:
            raise damaged(batch.base_offset) from error
        if position != len(body):
            raise damaged(batch.base_offset)
        self._out += b"".join(parts)
        self.records, self._max_time = self.records + batch.records, max(self._max_time, batch.max_time)

    def add_singles(self, view: memoryview, position: int, selection: Selection) -> int:
        """Add the plain one-record batches that follow a selected offset, until full. Returns where it stopped."""
        (numbers, lengths), unpack, out = _tables(), _SINGLE.unpack_from, self._out
        earliest, latest, base_time, max_time = (
            selection.from_time,
            selection.until_time,
            self._base_time,
            self._max_time,
        )
        size, room, taken = len(view), self.room - _MOST_GROWTH, self.records
        last_start, unfit = size - _SINGLE.size, ~(TRANSACTIONAL | LOG_APPEND_TIME | (OPENED if self.codec else 0))
        while 0 < taken < _TABLED and position <= last_start:
            length, attributes, last_delta, timestamp, count, beginning = unpack(view, position)
            end, whole = position + LENGTH_END + length, length - (HEADER_SIZE - LENGTH_END)
            if count != 1 or last_delta or attributes & unfit or end > size or len(out) + whole > room:
                break
            # Past the length, the attributes, and two deltas that are zero.
            if _LONGEST_SHORT_RECORD < whole <= _LONGEST_MEDIUM_RECORD and not beginning & 0xFFFFFF:
                rest = whole - 5
            elif 6 < whole <= _LONGEST_SHORT_RECORD and beginning < 0x100:
                rest = whole - 4
            else:
                break
            if not earliest <= timestamp <= latest:
                break
            if timestamp > max_time:
                max_time = timestamp
            time = timestamp - base_time
            head = (numbers[time] if 0 <= time < _TABLED else varint(time)) + numbers[taken]
            out += lengths[len(head) + rest + 1] + head
            out += view[end - rest : end]
            taken += 1
            position = end
        self.records, self._max_time = taken, max_time
        return position
