"""The storage that a task names, for modules that may have no cluster."""

from __future__ import annotations

from collections.abc import Mapping

from .._client.settings import resolve_timeout
from .._options.params import Params
from .._storage.options import StorageOptions


def parse_storage(params: Params, environ: Mapping[str, str], option: str = "storage") -> StorageOptions:
    """`option` is the one that holds the location, such as `storage` or `backup_to`."""
    return StorageOptions.parse(params, option, environ)._replace(timeout=resolve_timeout(params, environ))
