"""Stopping a task from outside, at a moment when it can still undo its work."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from .._errors import Cancelled


class Cancellation:
    """Raises Cancelled in the main thread, once, so that the undoing which follows is not cut short."""

    def __init__(self) -> None:
        self.requested = threading.Event()
        self._shields = 0
        self._raised = False

    def request(self) -> None:
        """Call from a signal handler."""
        self.requested.set()
        self._raise_if_due()

    def check(self) -> None:
        """Call from worker threads, which no signal interrupts."""
        if self.requested.is_set():
            raise Cancelled

    @contextmanager
    def shield(self) -> Iterator[None]:
        """Hold a cancel back in the main thread until a step that must not be left half-done has ended."""
        self._shields += 1
        try:
            yield
        finally:
            self._shields -= 1
        self._raise_if_due()

    def _raise_if_due(self) -> None:
        if self.requested.is_set() and not self._shields and not self._raised:
            self._raised = True
            raise Cancelled
