"""Trying again, for as long as there is progress."""

from __future__ import annotations

import time
from collections.abc import Iterator

_FIRST_PAUSE = 0.01
_LONGEST_PAUSE = 0.25


class Backoff:
    """Iterate to get attempts, with growing pauses between them, until `seconds` pass without progress."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._last_progress = time.monotonic()
        self._pause = _FIRST_PAUSE

    def progressed(self, done: int = 0, left: int = 0) -> None:
        """With so many items done since the last progress, the next pause is no longer than those left should take."""
        now = time.monotonic()
        if done:
            self._pause = min(self._pause, max((now - self._last_progress) * left / done, _FIRST_PAUSE))
        self._last_progress = now

    def __iter__(self) -> Iterator[int]:
        attempt = 0
        while True:
            yield attempt
            if time.monotonic() >= self._last_progress + self._seconds:
                return
            time.sleep(self._pause)
            attempt += 1
            self._pause = min(self._pause * 2, _LONGEST_PAUSE)
