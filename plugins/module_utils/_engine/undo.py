"""What the engine needs of `backup_to`. The backup feature provides it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Protocol, TypeAlias

from .._plan.plan import Plan


class Undo(Protocol):
    location: str

    @property
    def taken_at(self) -> int:
        """Of the backup that `check` has named."""

    def check(self, plan: Plan) -> dict[str, Any] | None:
        """Writes nothing. Returns the task's `undo` result, if there is or was something to lose."""

    def secure(self, fence: ExitStack) -> dict[str, Any]:
        """Takes the backup and reads it back. Returns the task's `undo` result. Closing `fence` lets writers in."""


MakeUndo: TypeAlias = Callable[[Plan], Undo]
