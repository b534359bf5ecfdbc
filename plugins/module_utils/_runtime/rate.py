"""`max_rate`: one budget of bytes a second, shared by all of a task's threads."""

from __future__ import annotations

import threading
import time

_SMALLEST_STEP = 16 << 10
_STEPS_A_SECOND = 4


class RateLimiter:
    def __init__(self, bytes_per_second: int | None) -> None:
        self._rate = bytes_per_second
        self._lock = threading.Lock()
        self._paid_until = time.monotonic()

    def step(self, usual: int) -> int:
        """How much to move at once, so that a throttled transfer flows instead of coming in bursts."""
        return usual if self._rate is None else min(usual, max(_SMALLEST_STEP, self._rate // _STEPS_A_SECOND))

    def spend(self, size: int, stop: threading.Event) -> None:
        """Wait until `size` more bytes fit the rate, or until `stop` is set."""
        if self._rate is None:
            return
        with self._lock:
            now = time.monotonic()
            # Time spent moving the bytes counts towards them, but idleness earns no more than one step.
            self._paid_until = max(self._paid_until, now - 1 / _STEPS_A_SECOND) + size / self._rate
            wait = self._paid_until - now
        if wait > 0:
            stop.wait(wait)
