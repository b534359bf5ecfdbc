"""Hands out ranges of partitions to the threads that fetch them, within one budget of memory."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ..._archive.manifest import Gap
from ..._model.topics import TopicPartition

# A reply is held up to three times over while it is decoded, compressed and sent.
_REPLY_BYTES_IN_FLIGHT = 36 << 20
_MOST_PARTITIONS_A_FETCH = 500


@dataclass(slots=True)
class Stretch:
    """Offsets of one partition that are still to be read. One thread holds it at a time."""

    key: TopicPartition
    offset: int
    end: int
    must_be_whole: bool = False  # it follows an older backup's segments, so it may lack no tombstone
    largest_reply: int = 0  # expected; a Fetch returns a whole batch however little was asked for
    bytes_an_offset: float = 256.0
    segment_start: int = field(init=False)
    compacted: bool = False
    spoiled: bool = False  # it had to be whole, and was not
    stuck_since: float | None = None
    gaps: list[Gap] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.segment_start = self.offset

    @property
    def done(self) -> bool:
        return self.spoiled or self.offset >= self.end


class Turn(NamedTuple):
    stretches: list[Stretch]
    reserved: int


class Schedule:
    def __init__(
        self, stretches: Iterable[Stretch], leader_of: Callable[[TopicPartition], int], fetch_bytes: int
    ) -> None:
        self.stopped = threading.Event()
        self._leader_of = leader_of
        self._fetch_bytes = fetch_bytes
        self._changed = threading.Condition()
        self._waiting: dict[int, deque[Stretch]] = {}
        self._turns = 0
        self._reserved = 0
        self.put_back(stretches)

    def take(self) -> Turn | None:
        """About one reply's worth of stretches that share a leader. None when all is done."""
        with self._changed:
            self._changed.wait_for(self._can_decide)
            if self.stopped.is_set() or not self._waiting:
                return None
            leader = next(iter(self._waiting))
            queue = self._waiting.pop(leader)
            turn = self._fill(queue)
            if queue:
                self._waiting[leader] = queue  # at the back, so that leaders take turns
            self._turns += 1
            self._reserved += turn.reserved
            return turn

    def put_back(self, stretches: Iterable[Stretch]) -> None:
        """Let another thread fetch on, while this one still stores what it got."""
        with self._changed:
            for stretch in stretches:
                if not stretch.done:
                    self._waiting.setdefault(self._leader_of(stretch.key), deque()).append(stretch)
            self._changed.notify_all()

    def finish(self, turn: Turn) -> None:
        with self._changed:
            self._turns -= 1
            self._reserved -= turn.reserved
            self._changed.notify_all()

    def stop(self) -> None:
        with self._changed:
            self.stopped.set()
            self._changed.notify_all()

    def _can_decide(self) -> bool:
        if self.stopped.is_set() or not self._turns:
            return True
        queue = next(iter(self._waiting.values()), None)
        return queue is not None and self._reserved + self._cost(queue[0]) <= _REPLY_BYTES_IN_FLIGHT

    def _cost(self, stretch: Stretch) -> int:
        return max(self._fetch_bytes, stretch.largest_reply)

    def _fill(self, queue: deque[Stretch]) -> Turn:
        reserved, room = self._cost(queue[0]), float(self._fetch_bytes)
        taken: dict[TopicPartition, Stretch] = {}
        while queue and len(taken) < _MOST_PARTITIONS_A_FETCH and queue[0].key not in taken:
            room -= (queue[0].end - queue[0].offset) * queue[0].bytes_an_offset
            if taken and room < 0:
                break
            stretch = queue.popleft()
            taken[stretch.key] = stretch
        return Turn(list(taken.values()), reserved)
