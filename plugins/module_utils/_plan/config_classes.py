"""Every topic config, classed as harmless or as able to make Kafka keep less. docs/safety/guards.md has the table."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from .._model.configs import THROTTLE_KEYS, list_items
from .._units import show_duration, show_size, whole_number

POLICY = "cleanup.policy"
TIME = "retention.ms"
SIZE = "retention.bytes"
COMPACTION_LAG = "min.compaction.lag.ms"
SEGMENT_SIZE = "segment.bytes"
TIERED = "remote.storage.enable"
UNCLEAN = "unclean.leader.election.enable"
MIN_IN_SYNC = "min.insync.replicas"
UNLIMITED = -1
_SAME_AS_RETENTION = -2

Values = Mapping[str, "str | None"]
"""The values in force, by key. None where one is not known; no entry where it was not read."""

HARMLESS_KEYS = THROTTLE_KEYS | {
    # How records are stored and served.
    *("compression.type", "compression.gzip.level", "compression.lz4.level", "compression.zstd.level"),
    *("flush.messages", "flush.ms", "preallocate", "file.delete.delay.ms"),
    *("message.format.version", "message.downconversion.enable", "errors.deadletterqueue.group.enable"),
    # Which new records are taken. A producer is told of the others.
    *("max.message.bytes", "max.decompressed.message.bytes", "message.timestamp.difference.max.ms"),
    *("message.timestamp.after.max.ms", "message.timestamp.before.max.ms"),
    # When segments are uploaded. None leaves the broker before that.
    *("remote.copy.lag.bytes", "remote.copy.lag.ms", "remote.log.copy.disable"),
}


def policy_of(values: Values) -> set[str] | None:
    """None if it is not known, or holds a word that only the broker may be able to read."""
    text = values.get(POLICY, "")
    items = set(list_items(text or ""))
    return items if text is not None and items <= {"delete", "compact"} else None


def _has_policy(word: str) -> Callable[[Values], bool]:
    return lambda values: (policy := policy_of(values)) is None or word in policy


def _is_tiered(values: Values) -> bool:
    return str(values.get(TIERED, "false")).lower() != "false"


def _expires_by(key: str) -> Callable[[Values], bool]:
    return lambda values: _has_policy("delete")(values) and _limit(values.get(key)) != math.inf


def _drops_segments(values: Values) -> bool:
    return _has_policy("compact")(values) or _expires_by(TIME)(values) or _expires_by(SIZE)(values)


def _limit(text: str | None) -> float | None:
    number = whole_number(text)
    return None if number is None else math.inf if number < 0 else number


def _less_is_more(text: str | None) -> float | None:
    number = whole_number(text)
    return None if number is None else -number


def _ratio(text: str | None) -> float | None:
    try:
        return ratio if 0 <= (ratio := float(text or "")) <= 1 else None
    except ValueError:
        return None


def _ranked(worse: str, better: str) -> Callable[[str | None], float | None]:
    return lambda text: {worse: 0, better: 1}.get(str(text).lower())


class Limit(NamedTuple):
    """A config that decides how much a topic keeps."""

    effect: str
    """What a change for the worse does, with {} for the new value."""
    rank: Callable[[str | None], float | None] = _limit
    """The higher, the more is kept. None for a value that cannot be read."""
    in_force: Callable[[Values], bool] = lambda values: True
    broker_keys: Mapping[str, int] = {}
    """Where it is inherited from, each with the factor to its unit. The first that is set wins."""


_HOUR = 3_600_000
_ROLLS = "segments are closed sooner, and their records then expire or are compacted sooner"
LIMITS = {
    TIME: Limit(
        "records expire once they are {} old",
        in_force=_has_policy("delete"),
        broker_keys={"log.retention.ms": 1, "log.retention.minutes": 60_000, "log.retention.hours": _HOUR},
    ),
    SIZE: Limit(
        "the oldest records expire once a partition holds over {}",
        in_force=_has_policy("delete"),
        broker_keys={"log.retention.bytes": 1},
    ),
    "local.retention.ms": Limit(
        "records that are over {} old are kept in remote storage only",
        in_force=_is_tiered,
        broker_keys={"log.local.retention.ms": 1},
    ),
    "local.retention.bytes": Limit(
        "all but the newest {} of a partition is kept in remote storage only",
        in_force=_is_tiered,
        broker_keys={"log.local.retention.bytes": 1},
    ),
    "remote.log.delete.on.disable": Limit(
        "the records in remote storage are deleted once tiering is turned off", _ranked("true", "false"), _is_tiered
    ),
    COMPACTION_LAG: Limit(
        "a key's earlier values may be compacted away once they are {} old",
        in_force=_has_policy("compact"),
        broker_keys={"log.cleaner.min.compaction.lag.ms": 1},
    ),
    "max.compaction.lag.ms": Limit(
        "a key's earlier values are compacted away within {}",
        in_force=_has_policy("compact"),
        broker_keys={"log.cleaner.max.compaction.lag.ms": 1},
    ),
    "delete.retention.ms": Limit(
        "tombstones go {} after they are compacted, so a slower reader never sees them",
        in_force=_has_policy("compact"),
        broker_keys={"log.cleaner.delete.retention.ms": 1},
    ),
    "min.cleanable.dirty.ratio": Limit(
        "a key's earlier values are compacted away sooner",
        _ratio,
        _has_policy("compact"),
        {"log.cleaner.min.cleanable.ratio": 1},
    ),
    "segment.ms": Limit(_ROLLS, _limit, _drops_segments, {"log.roll.ms": 1, "log.roll.hours": _HOUR}),
    "segment.jitter.ms": Limit(
        _ROLLS, _less_is_more, _drops_segments, {"log.roll.jitter.ms": 1, "log.roll.jitter.hours": _HOUR}
    ),
    SEGMENT_SIZE: Limit(_ROLLS, _limit, _drops_segments, {"log.segment.bytes": 1}),
    "internal.segment.bytes": Limit(_ROLLS, _limit, _drops_segments),
    # A segment is closed when its index is full.
    "segment.index.bytes": Limit(_ROLLS, _limit, _drops_segments, {"log.index.size.max.bytes": 1}),
    "index.interval.bytes": Limit(_ROLLS, _limit, _drops_segments, {"log.index.interval.bytes": 1}),
    "message.timestamp.type": Limit(
        "new records expire by their producer's timestamp, however old that is",
        _ranked("createtime", "logappendtime"),
        _expires_by(TIME),
        {"log.message.timestamp.type": 1},
    ),
    MIN_IN_SYNC: Limit(
        "a record is acknowledged once {} of its replicas have it, and is lost if those fail",
        broker_keys={MIN_IN_SYNC: 1},
    ),
    UNCLEAN: Limit(
        "a partition that loses its leader may lose acknowledged records",
        _ranked("true", "false"),
        broker_keys={UNCLEAN: 1},
    ),
}
LOSING_KEYS = frozenset({POLICY, TIERED, *LIMITS})
DEFAULTS = {TIERED: "false", "remote.log.delete.on.disable": "false"}
"""Of the keys that no broker config hands down."""
BROKER_KEYS: Mapping[str, Mapping[str, int]] = {
    POLICY: {"log.cleanup.policy": 1},
    **{key: limit.broker_keys for key, limit in LIMITS.items() if limit.broker_keys},
}


def _value(key: str, values: Values) -> str | None:
    local = key.startswith("local.") and whole_number(values.get(key)) == _SAME_AS_RETENTION
    return "-1" if local else values.get(key)


def keeps_less(key: str, before: Values, after: Values) -> bool:
    """Whether this one limit is tightened or woken. A value that cannot be read may do either."""
    limit = LIMITS[key]
    if key not in after or not limit.in_force(after):
        return False
    old, new = (limit.rank(_value(key, values)) for values in (before, after))
    if not limit.in_force(before) and key in (
        TIME,
        SIZE,
        COMPACTION_LAG,
        "local.retention.ms",
        "local.retention.bytes",
    ):
        return new != math.inf
    if key in before and before[key] == after[key]:
        return False
    return new != math.inf and (old is None or new is None or new < old)


def effects_of(before: Values, after: Values) -> tuple[str, ...]:
    """In words, each way in which a topic with these new values keeps less."""
    effects = [_effect(key, after) for key in LIMITS if keeps_less(key, before, after)]
    changed = {key for key in after if key not in before or after[key] != before[key]}
    if TIERED in changed and _is_tiered(before) and str(after[TIERED]).lower() != "true":
        effects.append("the records in remote storage are deleted")
    effects += [
        f"{key} is a config that this collection does not know, so records may go sooner"
        for key in sorted(changed & before.keys() - LOSING_KEYS - HARMLESS_KEYS)
    ]
    return tuple(dict.fromkeys(effects))


def _effect(key: str, values: Values) -> str:
    value = _value(key, values)
    if LIMITS[key].rank(value) is None:
        return f"the new {key} cannot be read, so records may go at any time"
    return LIMITS[key].effect.format(in_human_units(key, value) or value)


def handed_down_value(topic_key: str, settings: Mapping[str, str]) -> tuple[str, str] | None:
    """Which of a broker's settings a topic inherits for this key, and its value in the topic's unit."""
    for key, factor in BROKER_KEYS[topic_key].items():
        if key in settings:
            number = whole_number(settings[key])
            return key, settings[key] if number is None else str(
                max(number * factor, UNLIMITED) if factor > 1 else number
            )
    return None


def strictest(key: str, values: Iterable[str]) -> str:
    """Of the values that several brokers hand down, the one that keeps least."""
    if key == POLICY:
        return ",".join(dict.fromkeys(item for value in values for item in list_items(value)))
    return min(
        values, key=lambda value: -math.inf if (rank := LIMITS[key].rank(_value(key, {key: value}))) is None else rank
    )


def in_human_units(key: str, value: str | None) -> str | None:
    """`7d` for a retention.ms of 604800000. None for keys that have no such reading."""
    number = whole_number(value)
    if number is None or not key.endswith(("retention.ms", "retention.bytes", "compaction.lag.ms")):
        return None
    if key.startswith("local.") and number == _SAME_AS_RETENTION:
        return None
    if key.endswith(".ms"):
        return "forever" if not 0 <= number < 2**63 - 1 else show_duration(number)
    return "unlimited" if number < 0 else show_size(number)
