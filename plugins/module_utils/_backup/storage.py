"""The storage that a task names, for modules that may have no cluster."""

from __future__ import annotations

from .._client.settings import DEFAULT_TIMEOUT
from .._engine.session import Session
from .._errors import InputError
from .._storage.options import StorageOptions
from .._storage.storage import Storage
from .._units import parse_duration

_LONGEST_TIMEOUT = 86_400


def storage_of(session: Session) -> Storage:
    params = session.params
    timeout = params.get("timeout")
    seconds = _seconds(session.environ.get("KAFKA_TIMEOUT") or DEFAULT_TIMEOUT if timeout is None else timeout)
    return StorageOptions.parse(params, "storage", session.environ).open(seconds)


def _seconds(timeout: object) -> float:
    try:
        seconds = float(str(timeout))
    except ValueError:
        seconds = parse_duration(timeout, "timeout") / 1000
    if not 0 < seconds <= _LONGEST_TIMEOUT:
        raise InputError(f"timeout must be more than 0 and at most {_LONGEST_TIMEOUT} seconds; got {seconds:g}")
    return seconds
