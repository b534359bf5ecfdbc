"""Fetch's reply in versions 5 to 12, decoded here because kafka-python would copy all of its records."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

Item = TypeVar("Item")

_INT16, _INT32 = struct.Struct(">h"), struct.Struct(">i")
_ERROR_AND_SESSION = struct.Struct(">h4x")
_PARTITION = struct.Struct(">ihqqq")
_ABORTED = struct.Struct(">qq")
_PREFERRED_REPLICA_BYTES = 4


class Fetched(NamedTuple):
    data: memoryview
    """Batches as they lie in the log. The first may begin before the offset asked for, and the last may be cut off.

    Only the first partition of a request is sure to get a whole batch, so ask again for one that got none.
    """
    log_start: int
    last_stable: int
    high_watermark: int
    aborted: tuple[tuple[int, int], ...]
    """The producer id and first offset of each aborted transaction that reaches into `data`."""


class FetchReply(NamedTuple):
    throttle_time_ms: int
    error_code: int
    topics: list[tuple[str, list[tuple[int, int, Fetched]]]]
    """Each with its partitions: number, error code and contents."""


def decode_fetch_reply(body: memoryview, version: int) -> FetchReply:
    reader = _Reader(body, flexible=version >= 12)

    def partition() -> tuple[int, int, Fetched]:
        number, code, high_watermark, last_stable, log_start = reader.fixed(_PARTITION)
        aborted = tuple(reader.structs(lambda: reader.fixed(_ABORTED)))
        reader.take(_PREFERRED_REPLICA_BYTES if version >= 11 else 0)
        return number, code, Fetched(reader.sized(_INT32), log_start, last_stable, high_watermark, aborted)

    (throttle_time_ms,) = reader.fixed(_INT32)
    (code,) = reader.fixed(_ERROR_AND_SESSION) if version >= 7 else (0,)
    topics = reader.structs(lambda: (str(reader.sized(_INT16), "utf-8"), reader.structs(partition)))
    return FetchReply(throttle_time_ms, code, topics)


class _Reader:
    """Kafka's two encodings. Null reads as empty."""

    def __init__(self, view: memoryview, *, flexible: bool) -> None:
        self._flexible = flexible
        self._view = view
        self._position = 0

    def take(self, size: int) -> memoryview:
        start, self._position = self._position, self._position + size
        if self._position > len(self._view):
            raise ValueError("The reply to Fetch ends early")
        return self._view[start : self._position]

    def fixed(self, layout: struct.Struct) -> Any:
        return layout.unpack(self.take(layout.size))

    def sized(self, length: struct.Struct) -> memoryview:
        return self.take(self._length(length))

    def structs(self, read: Callable[[], Item]) -> list[Item]:
        items = []
        for _item in range(self._length(_INT32)):
            items.append(read())
            for _tagged_field in range(self._unsigned() if self._flexible else 0):
                self._unsigned()
                self.take(self._unsigned())
        return items

    def _length(self, layout: struct.Struct) -> int:
        return max(self._unsigned() - 1 if self._flexible else int(self.fixed(layout)[0]), 0)

    def _unsigned(self) -> int:
        number = shift = 0
        while (byte := self.take(1)[0]) > 0x7F:
            number, shift = number | (byte & 0x7F) << shift, shift + 7
        return number | byte << shift
