"""The storage that a task names, for modules that may have no cluster."""

from __future__ import annotations

from .._client.settings import DEFAULT_TIMEOUT
from .._engine.session import Session
from .._errors import InputError
from .._options.names import text
from .._storage.locations import open_storage
from .._storage.storage import Storage
from .._units import parse_duration

_LONGEST_TIMEOUT = 86_400


def storage_of(session: Session) -> Storage:
    params = session.params
    timeout = params.get("timeout")
    seconds = _seconds(session.environ.get("KAFKA_TIMEOUT") or DEFAULT_TIMEOUT if timeout is None else timeout)
    return open_storage(text(params["storage"], "storage"), params["storage_options"], seconds)


def _seconds(timeout: object) -> float:
    try:
        seconds = float(str(timeout))
    except ValueError:
        seconds = parse_duration(timeout, "timeout") / 1000
    if not 0 < seconds <= _LONGEST_TIMEOUT:
        raise InputError(f"timeout must be more than 0 and at most {_LONGEST_TIMEOUT} seconds; got {seconds:g}")
    return seconds
