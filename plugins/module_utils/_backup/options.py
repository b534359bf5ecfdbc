"""kafka_backup's options, checked."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from .._archive.native import checked_backup_id
from .._archive.retention import Keep
from .._errors import InputError
from .._options.names import text
from .._options.selection import Selection
from .._options.shard import Shard, parse_shard
from .._units import parse_count, parse_duration, parse_size
from .pipeline.run import Tuning


class BackupOptions(NamedTuple):
    present: bool
    backup_id: str | None
    selection: Selection
    keep: Keep
    shard: Shard
    tuning: Tuning
    verify: bool
    even_last_copies: bool


def parse_options(params: Mapping[str, Any]) -> BackupOptions:
    present = params["state"] == "present"
    backup_id = None if params["backup_id"] is None else checked_backup_id(text(params["backup_id"], "backup_id"))
    keep = Keep(
        None if params["keep_last"] is None else parse_count(params["keep_last"], "keep_last", least=1),
        None if params["keep_within"] is None else parse_duration(params["keep_within"], "keep_within"),
    )
    shard = parse_shard(params["shard"])
    max_rate = None if params["max_rate"] is None else parse_size(params["max_rate"], "max_rate")
    if max_rate is not None and max_rate <= 0:
        raise InputError("max_rate must be above 0. Leave it out for no limit")
    if present and shard.total > 1 and backup_id is None and params["approved_plan"] is None:
        raise InputError("shard needs a backup_id, the same on every host, under which the shares meet")
    if not present:
        _check_removal(params, backup_id, keep)
    return BackupOptions(
        present=present,
        backup_id=backup_id,
        selection=Selection() if backup_id and not present else Selection.from_params(params),
        keep=keep,
        shard=shard,
        tuning=Tuning(params["compression"] == "zstd", max_rate),
        verify=params["verify"],
        even_last_copies="last_copy" in params["allow"],
    )


def _check_removal(params: Mapping[str, Any], backup_id: str | None, keep: Keep) -> None:
    if (backup_id is not None) == keep.is_set:
        raise InputError("state: absent takes either a backup_id, or keep_last or keep_within with the job's topics")
    if backup_id and (params["topics"] is not None or params["pattern"] is not None):
        raise InputError("state: absent removes a whole backup, never some of its topics. Leave topics and pattern out")
