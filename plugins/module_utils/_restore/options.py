"""kafka_restore's options, checked."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from .._api.topics import BROKER_DEFAULT
from .._archive.foreign import HeaderRules
from .._archive.layout import LATEST
from .._engine.session import Session
from .._engine.storage import parse_storage
from .._errors import InputError, listed, raise_all
from .._model.configs import Edits, parse_edits
from .._options.names import collision_problems, text, texts, topic_name_problems, topic_names
from .._options.params import Params
from .._options.partitions import partition_ids
from .._options.selection import Selection
from .._options.shard import Shard, parse_shard
from .._runtime.variables import ROLE_VARIABLE
from .._storage.options import StorageOptions
from .._units import is_duration, parse_count, parse_size, parse_time, show_time

FAIL, APPEND, REPLACE, MERGE = "fail", "append", "replace", "merge"
NEW, ORIGINAL = "new", "original"
APPLY = "apply"
_WHOLE_BACKUP = Selection(patterns=("*", "_*"))
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


class Bound(NamedTuple):
    """One end of the time window."""

    time: int | None = None
    ago: int | None = None
    """How long before the first run, if it was given as a duration: a rerun keeps that run's time."""


@dataclass(frozen=True)
class RestoreOptions:
    storage: StorageOptions
    backup_to: StorageOptions | None
    backup_id: str
    selection: Selection
    rename: Mapping[str, str]
    rename_prefix: str
    partitions: frozenset[int] | None
    from_time: Bound
    until_time: Bound
    create_topics: bool
    replication_factor: int | None
    config: Edits
    acls: bool | None
    groups: bool | tuple[str, ...] | None
    on_conflict: str
    offsets: str
    despite_writers: bool
    verify_fully: bool
    shard: Shard
    max_rate: int | None
    allow: frozenset[str]
    drill: bool
    """The drill role runs the task, and deletes the topics afterwards."""
    # Only a config_file sets these.
    header_rules: HeaderRules
    topic_configs: Mapping[str, Edits]
    archived_configs: bool
    existing_configs: str

    def target_name(self, source: str) -> str:
        return self.rename.get(source, self.rename_prefix + source)

    def places_groups(self, under_own_name: bool) -> bool | tuple[str, ...]:
        return under_own_name if self.groups is None else self.groups

    def restores_into(self, name: str) -> bool:
        """Whether a chosen topic would get this name, told without the backup."""
        sources = self.selection.choose([*self.rename, name.removeprefix(self.rename_prefix)])
        return any(self.target_name(source) == name for source in sources)

    def targets(self, chosen: Iterable[str]) -> dict[str, str]:
        """The name in the backup, by the name that it is restored under."""
        sources: dict[str, list[str]] = {}
        for name in chosen:
            sources.setdefault(self.target_name(name), []).append(name)
        known = {name for names in sources.values() for name in names}
        raise_all(
            [
                *(
                    f"rename: {name} is not among the chosen topics, which are: {listed(sorted(known))}"
                    for name in self.rename
                    if name not in known
                ),
                *(
                    f"rename: {' and '.join(names)} would both be restored as {target}. Give each a name of its own"
                    for target, names in sources.items()
                    if len(names) > 1
                ),
                *topic_name_problems(sources, "rename_prefix"),
                *collision_problems(sources),
            ]
        )
        return {target: names[0] for target, names in sorted(sources.items())}


def parse_options(params: Params, session: Session) -> RestoreOptions:
    now_ms, warn = session.now_ms, session.warn
    if missing := [name for name in ("storage", "backup_id") if params[name] is None]:
        raise InputError(
            f"{' and '.join(missing)} must be given, unless undo or config_file is. backup_id may be latest"
        )
    backup_id = text(params["backup_id"], "backup_id")
    factor, rate = params["replication_factor"], params["max_rate"]
    options = RestoreOptions(
        storage=parse_storage(params, session.environ),
        backup_to=None if params["backup_to"] is None else parse_storage(params, session.environ, "backup_to"),
        header_rules=params.get("header_rules") or HeaderRules(),
        backup_id=LATEST if backup_id.lower() == LATEST else backup_id,
        selection=Selection.from_params(params, default=_WHOLE_BACKUP),
        rename=_rename(params["rename"]),
        rename_prefix="" if params["rename_prefix"] is None else text(params["rename_prefix"], "rename_prefix"),
        partitions=partition_ids(params),
        from_time=_bound(params["from_time"], "from_time", now_ms, warn),
        until_time=_bound(params["until_time"], "until_time", now_ms, warn),
        create_topics=params["create_topics"] is not False,
        replication_factor=factor
        if factor in (None, BROKER_DEFAULT)
        else parse_count(factor, "replication_factor", least=1, most=32767),
        config=parse_edits(params["config"]),
        acls=params["acls"],
        groups=_groups(params["consumer_groups"]),
        on_conflict=params["on_conflict"] or FAIL,
        offsets=params["offsets"] or (ORIGINAL if params["on_conflict"] == MERGE else NEW),
        despite_writers=bool(params["fence"]),
        verify_fully=params["verify"] == "full",
        shard=parse_shard(params["shard"]),
        max_rate=None if rate is None else parse_size(rate, "max_rate"),
        allow=frozenset(params["allow"] or ()),
        drill=session.environ.get(ROLE_VARIABLE) == "drill",
        topic_configs={name: parse_edits(config) for name, config in (params.get("topic_configs") or {}).items()},
        archived_configs=params.get("archived_configs") is not False,
        existing_configs=params.get("existing_configs") or APPLY,
    )
    raise_all(_contradictions(options, params))
    return options


def _contradictions(options: RestoreOptions, params: Mapping[str, Any]) -> Iterable[str]:
    start, end = options.from_time, options.until_time
    if start.time is not None and end.time is not None and start.time > end.time:
        yield f"from_time ({show_time(start.time)}) is after until_time ({show_time(end.time)}), which leaves no record"
    if options.max_rate == 0:
        yield "max_rate is 0, which would never end. Leave it out for full speed"
    if options.on_conflict == MERGE and (narrowing := narrowed_by(params)):
        yield f"on_conflict: merge rebuilds whole topics on one host, so it cannot go with {listed(narrowing)}"
    elif options.shard.total > 1:
        if (start.ago is not None or end.ago is not None) and params.get("approved_plan") is None:
            yield "With shard, a time given as a duration would differ from host to host. Give the time itself"
        if params["backup_to"] is not None:
            yield "shard and backup_to do not go together. Back up and delete the topics first, with kafka_topic"


def narrowed_by(params: Params) -> list[str]:
    """The options by which a task restores only a part of each topic."""
    given = [name for name in ("partition_ids", "from_time", "until_time") if params[name] is not None]
    return given + ["shard"] * (parse_shard(params["shard"]).total > 1)


def _rename(given: object) -> dict[str, str]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise InputError("rename must be a mapping of names in the backup to new names")
    return {str(old): topic_names(text(new, f"rename of {old}"), "rename")[0] for old, new in given.items()}


def _bound(given: object, option: str, now_ms: int, warn: Callable[[str], None]) -> Bound:
    if given is None:
        return Bound()
    time = parse_time(given, option, now_ms, warn)
    return Bound(time, now_ms - time if is_duration(given) and time else None)


def _groups(given: object) -> bool | tuple[str, ...] | None:
    if given is None or isinstance(given, bool):
        return given
    if isinstance(given, str) and given.lower() in _TRUTHS:
        return _TRUTHS[given.lower()]
    return texts(given, "consumer_groups") or False
