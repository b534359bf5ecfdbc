"""`backup_to`: the undo that the engine takes before a task loses records."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

from .._engine.session import Session
from .._engine.undo import MakeUndo
from .._options.params import Params
from .._plan.plan import Plan
from .._storage.options import StorageOptions
from .fingerprint import task_fingerprint


class UndoOptions(NamedTuple):
    storage: StorageOptions
    fingerprint: str


def undo_maker(session: Session, params: Params, loss_options: Collection[str]) -> MakeUndo | None:
    if params.get("backup_to") is None:
        return None
    storage = StorageOptions.parse(params, "backup_to", session.environ)
    return partial(TaskUndo, session, UndoOptions(storage, task_fingerprint(params, loss_options)))


class TaskUndo:
    def __init__(self, session: Session, options: UndoOptions, plan: Plan) -> None:
        from .pipeline.undo import UndoBackup

        self._storage = options.storage.open(session.settings.timeout)
        self.location = self._storage.location
        self._backup = UndoBackup(
            session.journal, self._storage, plan.losses, plan.scope, options.fingerprint, session.progress, session.warn
        )

    def check(self) -> dict[str, Any] | None:
        backup_id = self._backup.check()
        return None if backup_id is None else self._pointer(backup_id)

    def secure(self, fence: ExitStack) -> dict[str, Any]:
        return self._pointer(self._backup.secure())

    def _pointer(self, backup_id: str) -> dict[str, Any]:
        return {"storage": self._storage.location, "backup_id": backup_id}
