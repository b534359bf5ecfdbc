"""Waiting for a condition instead of for a time."""

from __future__ import annotations

import time


def eventually(condition, timeout=60, *, ignoring=(AssertionError,), message=None):
    """Call `condition` until it gives something true, and return that. Errors in `ignoring` mean "not yet"."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while True:
        cause = None
        try:
            if outcome := condition():
                return outcome
        except ignoring as error:
            outcome = cause = error
        if time.monotonic() > deadline:
            raise AssertionError(f"{message or 'Still not so'} after {timeout} s; last saw {outcome!r}") from cause
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)
