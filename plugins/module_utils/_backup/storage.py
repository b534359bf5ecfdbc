"""The storage that a task names, for modules that may have no cluster."""

from __future__ import annotations

from .._engine.session import Session
from .._engine.storage import parse_storage
from .._storage.storage import Storage


def storage_of(session: Session) -> Storage:
    return parse_storage(session.params, session.environ).open()
