"""Which records a change of configs would let Kafka drop."""

from __future__ import annotations

from collections.abc import Container, Mapping
from typing import NamedTuple

from .._model.configs import list_items
from .._model.topics import LogRanges, Topic, TopicPartition
from .._units import show_duration, show_size, whole_number
from .plan import Loss, LossKind

POLICY = "cleanup.policy"
TIME = "retention.ms"
SIZE = "retention.bytes"
COMPACTION_LAG = "min.compaction.lag.ms"
SEGMENT_SIZE = "segment.bytes"
TIERED = "remote.storage.enable"
LOSING_KEYS = frozenset({POLICY, TIME, SIZE, COMPACTION_LAG, TIERED})
UNLIMITED = -1

Values = Mapping[str, "str | None"]
"""The values in force, by key. None, or no entry, where one is not known."""


class Inherited(NamedTuple):
    """What a topic gets where it sets nothing itself."""

    value: str
    origin: str


class Cut(NamedTuple):
    """The limits that a change tightens or wakes."""

    time_ms: int | None = None
    size: int | None = None
    compacts: bool = False
    everything: bool = False
    """Any record may go: tiered storage is switched off, or a new value is not known."""

    @property
    def limits(self) -> dict[str, str]:
        return {key: str(limit) for key, limit in ((TIME, self.time_ms), (SIZE, self.size)) if limit is not None}

    def __bool__(self) -> bool:
        return self != (None, None, False, False)


def cut_between(before: Values, after: Values) -> Cut:
    changed = {key for key in LOSING_KEYS if key in after and (after[key] is None or after[key] != before.get(key))}
    if any(after[key] is None for key in changed - {TIERED}):
        return Cut(everything=True)
    old_policy, new_policy = (set(list_items(values.get(POLICY) or "")) for values in (before, after))

    def tightened(key: str, policy: str) -> int | None:
        old, new = whole_number(before.get(key)), whole_number(after.get(key))
        if policy not in new_policy or new is None or new < 0:
            return None
        return new if policy not in old_policy or old is None or old < 0 or new < old else None

    return Cut(
        time_ms=tightened(TIME, "delete"),
        size=tightened(SIZE, "delete"),
        compacts="compact" in new_policy - old_policy or tightened(COMPACTION_LAG, "compact") is not None,
        everything=TIERED in changed and before.get(TIERED) == "true" and str(after[TIERED]).lower() != "true",
    )


class Logs(NamedTuple):
    """What was read about the partitions that a cut concerns."""

    ranges: LogRanges = {}
    sizes: Mapping[TopicPartition, int] = {}
    first_kept: Mapping[TopicPartition, int] = {}
    """The first offset stamped within the new retention time; no entry where every record is older."""

    def bytes_of(self, topic: str, spans: Mapping[int, range]) -> int | None:
        """Each span's share of its partition's size."""
        total = 0
        for partition, span in spans.items():
            key = TopicPartition(topic, partition)
            if span and key not in self.sizes:
                return None
            if span:
                total += self.sizes[key] * len(span) // max(self.ranges[key].end - self.ranges[key].start, len(span))
        return total


def expiry_loss(topic: Topic, cut: Cut, logs: Logs, named: Container[str]) -> Loss | None:
    """An upper bound, since Kafka drops only whole segments. None when no record that exists now is at risk."""
    spans = {key.partition: span for key in topic.topic_partitions if (span := _at_risk(key, cut, logs))}
    if not spans:
        return None
    kind = LossKind.COMPACT if cut.compacts else LossKind.EXPIRE
    return Loss(kind, topic.name, topic.id, spans, logs.bytes_of(topic.name, spans), by_pattern=topic.name not in named)


def _at_risk(key: TopicPartition, cut: Cut, logs: Logs) -> range:
    start, _stable, end = logs.ranges[key]
    if cut.everything or cut.compacts or (cut.size is not None and key not in logs.sizes):
        return range(start, end)
    stop = start
    if cut.time_ms is not None:
        stop = min(logs.first_kept.get(key, end), end)
    if cut.size is not None and logs.sizes[key] > cut.size:
        stop = max(stop, end - (end - start) * cut.size // logs.sizes[key])
    return range(start, stop)


def in_human_units(key: str, value: str | None) -> str | None:
    """`7d` for a retention.ms of 604800000. None for keys that have no such reading."""
    number = whole_number(value)
    if number is None or key not in (TIME, SIZE):
        return None
    if key == TIME:
        return "forever" if number < 0 else show_duration(number)
    return "unlimited" if number < 0 else show_size(number)
