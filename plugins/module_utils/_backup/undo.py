"""`backup_to`, as the engine sees it."""

from __future__ import annotations

from typing import Any

from .._engine.session import Session
from .._plan.plan import Plan
from .._storage.locations import open_storage
from .fingerprint import task_fingerprint
from .pipeline.undo import UndoBackup


class Undo:
    def __init__(self, session: Session, plan: Plan) -> None:
        params = session.params
        self._storage = open_storage(params["backup_to"], params.get("storage_options"), session.settings.timeout)
        self._backup = UndoBackup(
            session.journal,
            self._storage,
            plan.losses,
            plan.scope,
            task_fingerprint(params),
            session.progress,
            session.warn,
        )

    def check(self) -> dict[str, Any] | None:
        backup_id = self._backup.check()
        return None if backup_id is None else self._pointer(backup_id)

    def secure(self) -> dict[str, Any]:
        return self._pointer(self._backup.secure())

    def _pointer(self, backup_id: str) -> dict[str, Any]:
        return {"storage": self._storage.location, "backup_id": backup_id}
