"""Reading the caller's standing, for the modules that reason about ACLs."""

from __future__ import annotations

from .._engine.session import Session
from .._errors import InputError
from .access import Standing, infer_standing
from .caller import read_clues

_VARIABLE = "KAFKA_OPEN_CLUSTER"


def read_standing(session: Session) -> Standing:
    acls = session.acls.required()
    return infer_standing(acls, read_clues(session.cluster, acls), _declared_open(session))


def _declared_open(session: Session) -> bool | None:
    if session.params["open_cluster"] is not None:
        return bool(session.params["open_cluster"])
    value = session.environ.get(_VARIABLE, "").strip().lower()
    if value not in ("", "true", "false"):
        raise InputError(f"{_VARIABLE} must be true or false; got {value!r}")
    return value == "true" if value else None
