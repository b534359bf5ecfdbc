"""`follow`: take a backup at each interval, until the time is up."""

from __future__ import annotations

import time
from collections.abc import Callable

from .._engine.session import Session
from .._errors import ClusterError, StorageError
from .._units import counted
from .options import Follow


def follow(session: Session, options: Follow, started: float, back_up: Callable[[], None]) -> None:
    """An interval that fails is made up for by the next. Only a failure of the last fails the task."""
    end, due, failures, cause = started + options.seconds, started, 0, ""
    while due < end:
        due = min(max(due + options.interval_seconds, time.monotonic()), end)
        time.sleep(max(due - time.monotonic(), 0))
        session.now_ms = time.time_ns() // 1_000_000
        try:
            back_up()
        except (ClusterError, StorageError) as error:
            if due >= end:
                raise
            failures, cause = failures + 1, str(error)
            session.progress.say(f"This interval's backup failed, and the next will make up for it: {error}")
        session.warnings[:] = dict.fromkeys(session.warnings)
    if failures:
        session.warn(
            f"The backup of {counted(failures, 'interval')} failed, and a later one made up for it. "
            f"The last cause: {cause}"
        )
