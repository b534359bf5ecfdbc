"""The partitions that wait to be written, handed to workers within one budget of memory."""

from __future__ import annotations

import threading
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Sequence

from ..._batches.rewriting.rewriter import LARGEST_PACKED
from .feed import Feed

_MEMORY_BUDGET = 112 << 20
_MOST_PARTITIONS_A_REQUEST = 500
# A batch in flight, its request, and the next batch with the records that it is packed from.
_BATCHES_HELD = 4
_FIXED_MEMORY = 16 << 10


def _memory(feed: Feed) -> int:
    return _FIXED_MEMORY + feed.source.memory + _BATCHES_HELD * min(feed.source.raw_size, LARGEST_PACKED)


class Backlog:
    def __init__(self, feeds: Sequence[Feed], leader_of: Callable[[Feed], int], workers: int) -> None:
        self.stopped = threading.Event()
        self._leader_of = leader_of
        self._workers = workers
        self._unfinished = len(feeds)
        self._budget = _MEMORY_BUDGET - feeds[0].source.archive.storage.own_memory
        self._free = self._budget
        self._memory = {feed: _memory(feed) for feed in feeds}
        self._open: Counter[int] = Counter()
        self._waiting: defaultdict[int, deque[Feed]] = defaultdict(deque)
        self._changed = threading.Condition()
        for feed in feeds:
            self._waiting[leader_of(feed)].append(feed)

    @property
    def open_partitions(self) -> int:
        return self._open.total()

    def stop(self) -> None:
        with self._changed:
            self.stopped.set()
            self._changed.notify_all()

    def first_feeds(self) -> tuple[int, list[Feed]]:
        """Wait for work: the least busy leader, and partitions of it. None of them when all is done."""
        with self._changed:
            while self._unfinished and not self.stopped.is_set():
                leaders = [leader for leader, feeds in self._waiting.items() if feeds]
                for leader in sorted(leaders, key=self._open.__getitem__):
                    if feeds := self.more_feeds(leader, []):
                        return leader, feeds
                self._changed.wait()
        return -1, []

    def more_feeds(self, leader: int, held: Sequence[Feed]) -> list[Feed]:
        """As many as keep a worker that has `held` within its share."""
        taken: list[Feed] = []
        with self._changed:
            waiting = self._waiting[leader]
            room = self._budget // self._workers - sum(self._memory[feed] for feed in held) if waiting else 0
            most = min(-(-self._unfinished // self._workers), _MOST_PARTITIONS_A_REQUEST) - len(held)
            while waiting and len(taken) < most:
                memory = self._memory[waiting[0]]
                # One that is larger than the whole budget runs alone.
                if (memory > self._free and self.open_partitions) or (memory > room and (held or taken)):
                    break
                taken.append(waiting.popleft())
                room, self._free = room - memory, self._free - memory
                self._open[leader] += 1
        return taken

    def release(self, leader: int, feeds: Iterable[Feed]) -> None:
        """Those that are not done wait again, for whoever leads them now."""
        with self._changed:
            for feed in feeds:
                feed.close()
                self._free += self._memory[feed]
                self._open[leader] -= 1
                if feed.remaining:
                    self._waiting[self._leader_of(feed)].appendleft(feed)
                else:
                    self._unfinished -= 1
                self._changed.notify_all()
