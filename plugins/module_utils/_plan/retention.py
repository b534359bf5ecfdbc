"""Which records a change of configs would let Kafka drop."""

from __future__ import annotations

from collections.abc import Container, Mapping
from typing import NamedTuple

from .._model.topics import LogRanges, Topic, TopicPartition
from .._units import whole_number
from .config_classes import COMPACTION_LAG, POLICY, SIZE, TIERED, TIME, Values, effects_of, keeps_less, policy_of
from .plan import Loss, LossKind


class Inherited(NamedTuple):
    """What a topic gets where it sets nothing itself."""

    value: str
    origin: str


class Cut(NamedTuple):
    """The limits that a change tightens or wakes, of those that can drop records which exist now."""

    time_ms: int | None = None
    size: int | None = None
    compacts: bool = False
    everything: bool = False
    """Any record may go: tiered storage is switched off, or a new value cannot be read."""

    @property
    def limits(self) -> dict[str, str]:
        return {key: str(limit) for key, limit in ((TIME, self.time_ms), (SIZE, self.size)) if limit is not None}

    def __bool__(self) -> bool:
        return self != (None, None, False, False)


def cut_between(before: Values, after: Values) -> Cut:
    before, after = {POLICY: "delete", **before}, {POLICY: "delete", **after}
    tightened = {
        key: whole_number(after[key]) for key in (TIME, SIZE, COMPACTION_LAG) if keeps_less(key, before, after)
    }
    new_policy = policy_of(after)
    if None in tightened.values() or (new_policy is None and after[POLICY] != before[POLICY]):
        return Cut(everything=True)
    return Cut(
        time_ms=tightened.get(TIME),
        size=tightened.get(SIZE),
        compacts="compact" in (new_policy or set()) - (policy_of(before) or set()) or COMPACTION_LAG in tightened,
        everything=before.get(TIERED) == "true" and str(after.get(TIERED, "true")).lower() != "true",
    )


class Tightening(NamedTuple):
    """All that a change of configs makes one topic keep less, now or later."""

    cut: Cut = Cut()
    effects: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.cut or self.effects)


def tightening_between(before: Values, after: Values) -> Tightening:
    cut, effects = cut_between(before, after), effects_of(before, after)
    if cut and not effects:
        effects = ("the new cleanup.policy may drop records at any time",)
    return Tightening(cut, effects)


class Logs(NamedTuple):
    """What was read about the partitions that stand to lose records."""

    ranges: LogRanges = {}
    sizes: Mapping[TopicPartition, int] = {}
    first_kept: Mapping[TopicPartition, int] = {}
    """The first offset stamped within the new retention time; no entry where every record is older."""
    tiered: Container[TopicPartition] = ()
    """Those with records in remote storage only. Kafka does not tell their size, so `sizes` is a guess there."""

    def spans_of(self, topic: Topic) -> dict[int, range]:
        return {key.partition: range(self.ranges[key].start, self.ranges[key].end) for key in topic.topic_partitions}

    def bytes_of(self, topic: str, spans: Mapping[int, range]) -> int | None:
        """Each span's part of its partition's size."""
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


def config_loss(topic: Topic, tightening: Tightening, logs: Logs, named: Container[str]) -> Loss | None:
    """What new configs cost a topic at once, if anything, and what they go on to cost it."""
    if not tightening:
        return None
    now = expiry_loss(topic, tightening.cut, logs, named) if tightening.cut else None
    loss = now or Loss(LossKind.LATER, topic.name, topic.id, {}, 0, by_pattern=topic.name not in named)
    return loss._replace(effects=tightening.effects)


def _at_risk(key: TopicPartition, cut: Cut, logs: Logs) -> range:
    start, _stable, end = logs.ranges[key]
    if cut.everything or cut.compacts or (cut.size is not None and (key not in logs.sizes or key in logs.tiered)):
        return range(start, end)
    stop = start
    if cut.time_ms is not None:
        stop = min(logs.first_kept.get(key, end), end)
    if cut.size is not None and logs.sizes[key] > cut.size:
        stop = max(stop, end - (end - start) * cut.size // logs.sizes[key])
    return range(start, stop)
