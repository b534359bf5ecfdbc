"""Lines that tell the operator how far a long task has come."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable

from .._units import show_duration, show_size

_SECONDS_BETWEEN_LINES = 2.0


class Meter:
    """Counts work from any thread, and now and then says the fraction done, the rate and the time left."""

    def __init__(self, say: Callable[[str], None], label: str, total: int) -> None:
        self._say = say
        self._label = label
        self._total = max(total, 1)
        self._done = 0
        self._bytes = 0
        self._lock = threading.Lock()
        self._started = self._last_line = time.monotonic()

    def advance(self, units: int, size: int = 0) -> None:
        """Add `units` of the total, which moved `size` bytes."""
        with self._lock:
            self._done += units
            self._bytes += size
            now = time.monotonic()
            if now - self._last_line >= _SECONDS_BETWEEN_LINES and self._done > 0:
                self._last_line = now
                self._say(self._line(now - self._started))

    def _line(self, elapsed: float) -> str:
        fraction = min(self._done / self._total, 1.0)
        rate = f", {show_size(int(self._bytes / elapsed))}/s" if self._bytes else ""
        seconds_left = round(elapsed * (1 - fraction) / fraction)
        return f"{self._label}: {fraction:.0%}{rate}, {show_duration(seconds_left * 1000)} left"


class Progress:
    def __init__(self, say: Callable[[str], None] = lambda line: None) -> None:
        self.say = say

    def meter(self, label: str, total: int) -> Meter:
        return Meter(self.say, label, total)
