"""kafka_backup's options, checked."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from .._archive.layout import checked_backup_id
from .._archive.retention import DEFAULT_KEEP_UNDO_MS, PERIODS, Keep
from .._engine.storage import parse_storage
from .._errors import InputError, listed, raise_all
from .._options.names import text
from .._options.params import Params
from .._options.selection import Selection
from .._options.shard import Shard, parse_shard
from .._storage.options import StorageOptions
from .._units import LONG_MAX, parse_count, parse_duration, parse_size
from .pipeline.run import Tuning

KEEP_OPTIONS = ("keep_last", "keep_within", *(f"keep_{name}" for name in PERIODS))
_DEFAULT_INTERVAL_MS = 10_000
_SHORTEST_INTERVAL_MS = 100


class Follow(NamedTuple):
    seconds: float
    interval_seconds: float


class BackupOptions(NamedTuple):
    storage: StorageOptions
    present: bool
    backup_id: str | None
    selection: Selection
    keep: Keep = Keep()
    shard: Shard = Shard(1, 1)
    tuning: Tuning = Tuning()
    verify: bool = False
    full: bool = False
    follow: Follow | None = None
    allow: frozenset[str] = frozenset()


def parse_options(params: Params, environ: Mapping[str, str]) -> BackupOptions:
    present = params["state"] == "present"
    backup_id = None if params["backup_id"] is None else checked_backup_id(text(params["backup_id"], "backup_id"))
    keep, shard = _keep(params), parse_shard(params["shard"])
    max_rate = None if params["max_rate"] is None else parse_size(params["max_rate"], "max_rate")
    if max_rate is not None and max_rate <= 0:
        raise InputError("max_rate must be above 0. Leave it out for no limit")
    if present and shard.total > 1 and backup_id is None and params["approved_plan"] is None:
        raise InputError("shard needs a backup_id, the same on every host, under which the shards meet")
    if not present:
        raise_all(_removal_problems(params, backup_id, keep))
    return BackupOptions(
        storage=parse_storage(params, environ),
        present=present,
        backup_id=backup_id,
        selection=Selection() if backup_id and not present else Selection.from_params(params),
        keep=keep,
        shard=shard,
        tuning=Tuning(params["compression"] == "zstd", max_rate),
        verify=params["verify"],
        full=params["full"],
        follow=_follow(params, shard),
        allow=frozenset(params["allow"]),
    )


def _keep(params: Params) -> Keep:
    def count(option: str) -> int:
        unlimited = str(params[option]).strip().lower() in ("unlimited", "-1")
        return LONG_MAX if unlimited else parse_count(params[option], option, least=1)

    return Keep(
        None if params["keep_last"] is None else count("keep_last"),
        None if params["keep_within"] is None else parse_duration(params["keep_within"], "keep_within"),
        {name: count(f"keep_{name}") for name in PERIODS if params[f"keep_{name}"] is not None},
        DEFAULT_KEEP_UNDO_MS if params["keep_undo"] is None else parse_duration(params["keep_undo"], "keep_undo"),
    )


def _follow(params: Params, shard: Shard) -> Follow | None:
    if params["follow"] is None:
        if params["interval"] is not None:
            raise InputError("interval says how often follow publishes a backup. Give follow too, such as follow: 1h")
        return None
    single = [name for name in ("backup_id", "approved_plan") if params[name] is not None] + ["shard"] * (
        shard.total > 1
    )
    if single:
        raise InputError(f"follow takes many backups, and {listed(single)} is for a single one. Leave that out")
    interval = _DEFAULT_INTERVAL_MS if params["interval"] is None else parse_duration(params["interval"], "interval")
    if interval < _SHORTEST_INTERVAL_MS:
        raise InputError(f"interval must be at least {_SHORTEST_INTERVAL_MS}ms")
    return Follow(parse_duration(params["follow"], "follow") / 1000, interval / 1000)


def _removal_problems(params: Params, backup_id: str | None, keep: Keep) -> Iterator[str]:
    if (backup_id is not None) == keep.is_set:
        yield "state: absent takes either a backup_id, or keep rules such as keep_last with the job's topics"
    elif backup_id and (params["topics"] is not None or params["pattern"] is not None):
        yield "state: absent removes a whole backup, never some of its topics. Leave topics and pattern out"
    if params["follow"] is not None or params["full"]:
        yield "state: absent takes no backup. Leave follow and full out"
