"""What Python does in one call of C. `twins` has the same again, for the machine code."""

from __future__ import annotations

import struct
from array import array
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from ..batches import crc32c_function

Bytes: TypeAlias = "bytes | bytearray | memoryview"
if TYPE_CHECKING:
    Numbers: TypeAlias = array[int]
else:
    Numbers = array

# Base offset, length, magic, CRC, attributes, last offset delta, base timestamp, max timestamp, producer, records.
batch_header_at = struct.Struct(">qi4xbIhiqqq6xi").unpack_from
# Little-endian numbers. Like the header, each comes in a tuple.
uint16_at: Callable[[Bytes, int], tuple[int]] = struct.Struct("<H").unpack_from
int32_at: Callable[[Bytes, int], tuple[int]] = struct.Struct("<i").unpack_from
int64_at: Callable[[Bytes, int], tuple[int]] = struct.Struct("<q").unpack_from


def copy(out: bytearray, at: int, source: Bytes, start: int, end: int) -> int:
    """Returns where the copy ends in `out`."""
    after = at + end - start
    if not (0 <= start <= end <= len(source) and at >= 0 and after <= len(out)):
        raise IndexError
    out[at:after] = source[start:end]
    return after


def same_bytes(one: Bytes, at: int, other: Bytes, start: int, end: int) -> bool:
    if not (0 <= start <= end <= len(other) and at >= 0 and at + end - start <= len(one)):
        raise IndexError
    return one[at : at + end - start] == other[start:end]


def crc32c(source: Bytes, start: int, end: int) -> int:
    if not 0 <= start <= end <= len(source):
        raise IndexError
    return crc32c_function()(source[start:end])


def wrapped(number: int) -> int:
    """As a signed number of 64 bits, which is what Kafka makes of a timestamp that overflows."""
    return (number + (1 << 63) & (1 << 64) - 1) - (1 << 63)


def numbers(count: int) -> Numbers:
    """Zeros, for a loop to write over. Not for use inside one."""
    return array("q", [0]) * count
