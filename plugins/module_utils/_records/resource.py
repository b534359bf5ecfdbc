"""kafka_records: one module, two jobs."""

from __future__ import annotations

from typing import Any

from .._engine.resource import Resource
from .._engine.session import Session
from .._errors import InputError, listed
from .bounds import BOUNDS


def records_resource(session: Session) -> Resource[Any]:
    params = session.params
    present = params["state"] == "present"
    others = (*BOUNDS, "partition_ids") if present else ("records",)
    if stray := [name for name in others if params[name] is not None and params[name] is not False]:
        raise InputError(f"{listed(stray)} cannot be used with state: {params['state']}. Use a task of its own")
    if present:
        from .present import SeedRecords

        return SeedRecords(session)
    from .absent import TruncateRecords

    return TruncateRecords(session)
