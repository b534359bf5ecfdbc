"""What a kafka_topic task asks for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from .._errors import InputError, listed, raise_all
from .._model.configs import Edits, parse_edits
from .._options.names import collision_problems, text, texts, topic_name_problems
from .._options.params import Params
from .._options.selection import Selection, globs
from .._plan.guards import LIFTABLE
from .._units import parse_count

_OWN_KEYS = {"name", "state", "partitions", "replication_factor", "config", "purge_config", "allow"}
_ALIASES = {"replica_factor": "replication_factor", "options": "config"}
# kafka_topic_info returns these beside the rest, and its result must be usable as it is.
_REPORTED_KEYS = {"id", "internal", "records", "size", "partition_details", "config_details"}
# ansible-kafka-admin's switches for what we always do.
_NEEDLESS_KEYS = {"preserve_leader", "preserve_current_replicas", "force_reassign"}
_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


class TopicEntry(NamedTuple):
    name: str
    present: bool
    partitions: int | None
    replication_factor: int | None
    config: Edits
    purge_config: bool
    allow: frozenset[str]


class TopicOptions(NamedTuple):
    topics: dict[str, TopicEntry]
    prune: Selection
    """The unlisted topics to delete, by `pattern` or `prune`."""


def parse_topic_options(params: Params) -> TopicOptions:
    _refuse_foreign_switches(params)
    entries = _entries(params)
    patterns = globs(params["pattern"], "pattern")
    prune = globs(params["prune"], "prune")
    exclude = globs(params["exclude"], "exclude")
    if patterns and params["state"] != "absent":
        raise InputError("pattern only deletes: use it with state: absent. To create or change topics, name them")
    if not entries and prune:
        raise InputError("prune with no topics listed would delete all that it matches. If you mean that, use pattern")
    if not entries and not patterns:
        raise InputError('No topic is chosen. Give name, topics or pattern; an empty one never means "all"')

    defaults = _parse_fields(params, TopicEntry("", True, None, None, {}, False, frozenset()))._replace(
        allow=frozenset()
    )
    topics: dict[str, TopicEntry] = {}
    problems = []
    for entry in entries:
        try:
            topic = _parse_entry(entry, defaults, "name" if params["name"] is not None else "topics")
        except InputError as error:
            problems.append(str(error))
            continue
        if topics.setdefault(topic.name, topic) != topic:
            problems.append(f"topics: {topic.name} is listed twice, with different settings. Keep one")
    problems += topic_name_problems(topics, "topics")
    raise_all(problems + collision_problems(name for name, topic in topics.items() if topic.present))

    to_delete = Selection(tuple(name for name, topic in topics.items() if not topic.present), patterns + prune, exclude)
    spared = set(to_delete.names) - set(to_delete.wanted_names)
    return TopicOptions({name: topics[name] for name in sorted(topics.keys() - spared)}, to_delete._replace(names=()))


def _entries(params: Params) -> list[object]:
    if params["name"] is not None:
        return [text(params["name"], "name")]
    topics = params["topics"]
    if isinstance(topics, Mapping):
        raise InputError("topics must be a list of names, or of mappings with a name key; not a mapping keyed by topic")
    return [] if topics is None else topics if isinstance(topics, list) else [topics]


def _refuse_foreign_switches(fields: Mapping[str, Any]) -> None:
    if fields.get("mark_others_as_absent"):
        raise InputError("mark_others_as_absent has no bounds. Use prune, with globs such as [app.*] for its scope")
    if _boolean(fields.get("force_reassign") or False, "force_reassign"):
        raise InputError("force_reassign is not part of kafka_topic. Move replicas with kafka_reassignment")


def _parse_entry(entry: object, defaults: TopicEntry, option: str) -> TopicEntry:
    if not isinstance(entry, Mapping):
        return defaults._replace(name=text(entry, option))
    name = text(entry.get("name"), "topics: name")
    fields = {_ALIASES.get(str(key), str(key)): value for key, value in entry.items()}
    try:
        if len(fields) < len(entry):
            raise InputError("an option is given under both its names. Keep one")
        if unknown := sorted(fields.keys() - _OWN_KEYS - _REPORTED_KEYS - _NEEDLESS_KEYS):
            raise InputError(
                f"{listed(unknown)} is not one of {listed(sorted(_OWN_KEYS))}. Kafka's own keys go under config"
            )
        _refuse_foreign_switches(fields)
        return _parse_fields(fields, defaults)._replace(name=name)
    except InputError as error:
        raise InputError(f"topics: {name}: {error}") from None


def _parse_fields(fields: Mapping[str, Any], defaults: TopicEntry) -> TopicEntry:
    state, purge = fields.get("state"), fields.get("purge_config")
    if state not in (None, "present", "absent"):
        raise InputError(f"state must be present or absent; got {state!r}")
    allow = frozenset(texts(fields.get("allow"), "allow"))
    if not allow <= set(LIFTABLE):
        raise InputError(f"allow: {listed(sorted(allow - set(LIFTABLE)))} is not one of {', '.join(LIFTABLE)}")
    return TopicEntry(
        name="",
        present=defaults.present if state is None else state == "present",
        partitions=_count(fields, "partitions", 2**31 - 1) or defaults.partitions,
        replication_factor=_count(fields, "replication_factor", 2**15 - 1) or defaults.replication_factor,
        config={**defaults.config, **parse_edits(fields.get("config"))},
        purge_config=defaults.purge_config if purge is None else _boolean(purge, "purge_config"),
        allow=allow,
    )


def _count(fields: Mapping[str, Any], option: str, most: int) -> int | None:
    """0 and -1 mean "leave it to the broker, or as it is", as they do in Kafka and in ansible-kafka-admin."""
    value = fields.get(option)
    return None if value is None else max(parse_count(value, option, least=-1, most=most), 0) or None


def _boolean(value: object, option: str) -> bool:
    if str(value).lower() not in _BOOLEANS:
        raise InputError(f"{option} must be true or false; got {value!r}")
    return _BOOLEANS[str(value).lower()]
