"""Reading the caller's access, for the modules that reason about ACLs."""

from __future__ import annotations

from collections.abc import Mapping

from .._engine.session import Session
from .._options.params import Params
from .._options.values import parse_boolean
from .access import CallerAccess, infer_access
from .caller import read_hints

_VARIABLE = "KAFKA_OPEN_CLUSTER"


def read_access(session: Session, declared_open: bool | None) -> CallerAccess:
    acls = session.acls.required()
    return infer_access(acls, read_hints(session.cluster, acls), declared_open)


def parse_open_cluster(params: Params, environ: Mapping[str, str]) -> bool | None:
    if params["open_cluster"] is not None:
        return bool(params["open_cluster"])
    return parse_boolean(environ[_VARIABLE], _VARIABLE) if environ.get(_VARIABLE, "").strip() else None
