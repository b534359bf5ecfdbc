"""What the engine needs of `backup_to`. The backup feature provides it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

from .._plan.plan import Plan


class Undo(Protocol):
    def check(self) -> dict[str, Any] | None:
        """Writes nothing. Returns the task's `undo` result, if there is or was something to lose."""

    def secure(self) -> dict[str, Any]:
        """Takes the backup and reads it back. Returns the task's `undo` result."""


MakeUndo: TypeAlias = Callable[[Plan], Undo]
