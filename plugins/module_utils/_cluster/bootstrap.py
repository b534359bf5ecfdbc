"""Finding a first broker."""

from __future__ import annotations

import queue
import threading
from collections.abc import Sequence

from .._model.errors import TaskError, listed
from .connection import Connection, Unreachable
from .settings import Address, Settings
from .traffic import Traffic

_HEAD_START_SECONDS = 0.05


def first_to_answer(addresses: Sequence[Address], settings: Settings, traffic: Traffic) -> Connection:
    """Dial the addresses a moment apart and keep the first that answers, so that a dead one costs no time."""
    arrivals: queue.SimpleQueue[Connection | Exception] = queue.SimpleQueue()
    winner = threading.Lock()

    def dial(address: Address) -> None:
        try:
            connection = Connection(address, settings, traffic)
        except Exception as error:
            arrivals.put(error)
            return
        if winner.acquire(blocking=False):
            arrivals.put(connection)
        else:
            connection.close()

    waiting = list(addresses)
    failures: list[Exception] = []
    while len(failures) < len(addresses):
        if waiting:
            threading.Thread(target=dial, args=(waiting.pop(0),), daemon=True).start()
        try:
            arrival = arrivals.get(timeout=_HEAD_START_SECONDS if waiting else None)
        except queue.Empty:
            continue
        if isinstance(arrival, Connection):
            return arrival
        failures.append(arrival)
    raise _most_telling(failures)


def _most_telling(failures: list[Exception]) -> Exception:
    """A broker that refused our login says more than one that is down."""
    for failure in failures:
        if not isinstance(failure, Unreachable):
            return failure
    causes = listed(sorted({str(failure) for failure in failures if isinstance(failure, TaskError)}), "; ")
    return Unreachable(causes)
