"""The storage that a task names, and how to reach it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, Self

from .._options.names import text
from .._options.params import Params
from .locations import open_storage
from .storage import Storage


class StorageOptions(NamedTuple):
    location: str
    settings: Mapping[str, object]
    timeout: float = 30

    @classmethod
    def parse(cls, params: Params, option: str, environ: Mapping[str, str]) -> Self:
        """`option` is the one that holds the location, such as `storage` or `backup_to`."""
        return cls(text(params[option], option), params.get("storage_options") or {})

    def open(self, timeout: float | None = None) -> Storage:
        """Nothing is read or made yet."""
        return open_storage(self.location, self.settings, timeout or self.timeout)
