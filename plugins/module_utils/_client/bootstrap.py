"""Finding a first broker, and getting from it to the others."""

from __future__ import annotations

import queue
import threading
from collections.abc import Sequence

from .._errors import ClusterError, listed
from .._protocol.address import Address
from .._protocol.failures import LoginRefused, Unreachable
from .connection import Connection
from .dialing import HEAD_START_SECONDS
from .settings import Settings
from .traffic import Traffic

_METADATA_KEY = 3
# How long the other servers get, once one has said what is wrong. That one may be a stray entry.
_SECONDS_AFTER_A_DIAGNOSIS = 3.0


def first_to_answer(addresses: Sequence[Address], settings: Settings, traffic: Traffic) -> Connection:
    """Dial the addresses a moment apart and keep the first that answers, so that a dead one costs no time."""
    arrivals: queue.SimpleQueue[Connection | Exception] = queue.SimpleQueue()
    winner = threading.Lock()

    def dial(address: Address) -> None:
        try:
            connection = _to_a_broker(address, settings, traffic)
        except Exception as error:
            arrivals.put(error)
            return
        if winner.acquire(blocking=False):
            arrivals.put(connection)
        else:
            connection.close()

    waiting = list(addresses)
    failures: list[Exception] = []
    diagnosis = None
    while len(failures) < len(addresses):
        if waiting:
            threading.Thread(target=dial, args=(waiting.pop(0),), daemon=True).start()
        try:
            arrival = arrivals.get(
                timeout=HEAD_START_SECONDS if waiting else _SECONDS_AFTER_A_DIAGNOSIS if diagnosis else None
            )
        except queue.Empty:
            if waiting:
                continue
            break
        if isinstance(arrival, Connection):
            return arrival
        if isinstance(arrival, LoginRefused):
            raise arrival
        failures.append(arrival)
        # A broker that refused us says more than one that is down.
        diagnosis = diagnosis or (None if isinstance(arrival, Unreachable) else arrival)
    raise diagnosis or Unreachable(listed(sorted(set(map(str, failures))), "; "))


def refuse_wrong_advertising(advertised: Sequence[Address], settings: Settings) -> None:
    """Fail at once if a bootstrap server answers while no address that the cluster advertises does.

    That is how Docker, NAT or a tunnel look, and waiting does not cure it. A broker that is down looks otherwise.
    """
    others = [address for address in settings.bootstrap_servers if address not in advertised]
    if not advertised or not others:
        return
    try:
        entrance = first_to_answer(others, settings, Traffic())
    except Unreachable:
        return
    entrance.close()
    try:
        first_to_answer(advertised, settings, Traffic()).close()
    except Unreachable as error:
        raise ClusterError(
            f"{entrance.address} answers, but the cluster advertises {listed(advertised)}, which cannot be reached "
            f"from here. Mend advertised.listeners on the brokers, or run the task where those addresses work. {error}"
        ) from error


def _to_a_broker(address: Address, settings: Settings, traffic: Traffic) -> Connection:
    connection = Connection(address, settings, traffic)
    if _METADATA_KEY not in connection.versions:
        connection.close()
        raise ClusterError(f"{address} is the listener of a KRaft controller. Give the brokers' own addresses")
    return connection
