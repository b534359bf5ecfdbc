"""Reading the caller's standing, for the modules that reason about ACLs."""

from __future__ import annotations

from .._engine.session import Session
from .._errors import InputError
from .access import CallerAccess, infer_access
from .caller import read_hints

_VARIABLE = "KAFKA_OPEN_CLUSTER"


def read_access(session: Session) -> CallerAccess:
    acls = session.acls.required()
    return infer_access(acls, read_hints(session.cluster, acls), _declared_open(session))


def _declared_open(session: Session) -> bool | None:
    if session.params["open_cluster"] is not None:
        return bool(session.params["open_cluster"])
    value = session.environ.get(_VARIABLE, "").strip().lower()
    if value not in ("", "true", "false"):
        raise InputError(f"{_VARIABLE} must be true or false; got {value!r}")
    return value == "true" if value else None
