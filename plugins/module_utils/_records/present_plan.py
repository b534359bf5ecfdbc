"""Which records must be written so that each key's latest value is the one given."""

from __future__ import annotations

import base64
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from .._batches.batches import HEADER_SIZE
from .._batches.records import Record
from .._errors import listed, raise_all
from .._model.topics import KAFKA_STATE_TOPICS, Topic
from .._options.selection import Selection
from .._plan.plan import Drift, Loss, LossKind, Plan, Refusal, TopicChange
from .._units import counted, show_size
from .present_input import Headers, Seed

_MOST_CHARACTERS_SHOWN = 80


class Placed(NamedTuple):
    seed: Seed
    partition: int
    latest: Record | None = None
    not_javas_choice: bool = False

    @property
    def holds(self) -> bool:
        """A key that is not there at all is as deleted as one with a tombstone, which compaction removes in time."""
        seed, latest = self.seed, self.latest
        if latest is None or latest.value is None or seed.value is None:
            return seed.value is None and (latest is None or latest.value is None)
        same_value = seed.value == latest.value or (seed.is_json and _same_json(seed.value, latest.value))
        return same_value and seed.headers in (None, latest.headers)


def place(
    seeds: Sequence[Seed], java_partitions: Sequence[int], latest: Mapping[int, Mapping[bytes, Record]]
) -> list[Placed]:
    """A key belongs wherever it has a value; else where it was last ended; and a new one where Java would put it."""
    seen: defaultdict[bytes, dict[int, Record]] = defaultdict(dict)
    for partition, records in latest.items():
        for key, record in records.items():
            seen[key][partition] = record
    placed: list[Placed] = []
    for seed, java in zip(seeds, java_partitions, strict=True):
        found = seen[seed.key]
        alive = [partition for partition, record in found.items() if record.value is not None]
        last_seen = max(((record.timestamp, partition) for partition, record in found.items()), default=(0, java))[1]
        placed += (
            Placed(seed, partition, found.get(partition), partition != java) for partition in alive or [last_seen]
        )
    return placed


def _same_json(one: bytes, other: bytes) -> bool:
    try:
        # As text again, since Python finds true equal to 1.
        return json.dumps(json.loads(one), sort_keys=True) == json.dumps(json.loads(other), sort_keys=True)
    except (ValueError, RecursionError):
        return False


class KeyedTopic(NamedTuple):
    topic: Topic
    placed: Sequence[Placed]
    compacted: bool
    largest_batch: int
    by_pattern: bool


@dataclass(frozen=True)
class WriteRecords(TopicChange):
    action = "write_to"
    target: KeyedTopic
    """With only those records that do not hold yet."""
    internal: bool
    unapproved: int = 0

    def before(self) -> Mapping[str, object]:
        return {
            _label(item): _content(item.latest.value, item.latest.headers) for item in self.target.placed if item.latest
        }

    def after(self) -> Mapping[str, object]:
        return {_label(item): _content(item.seed.value, item.seed.headers) for item in self.target.placed}

    def terms(self) -> Mapping[str, Any]:
        newest = dict.fromkeys(range(len(self.target.topic.partitions)), -1)
        for item in self.target.placed:
            if item.latest:
                newest[item.partition] = max(newest[item.partition], item.latest.offset)
        return {"records": [item.seed.digest for item in self.target.placed], "newest_replaced": list(newest.values())}

    def within(self, approved: Mapping[str, Any]) -> Self | None:
        digests, newest = set(approved["records"]), approved["newest_replaced"]
        placed = [item for item in self.target.placed if item.seed.digest in digests]
        if placed and len(newest) != len(self.target.topic.partitions):
            raise Drift("it has more partitions than when the plan was made, so the keys would land elsewhere")
        if newer := [item for item in placed if item.latest and item.latest.offset > newest[item.partition]]:
            keys = listed(shown(item.seed.key) for item in newer)
            raise Drift(f"the key {keys} was written to since the plan was made")
        unapproved = len(self.target.placed) - len(placed)
        return replace(self, target=self.target._replace(placed=placed), unapproved=unapproved) if placed else None

    def warnings(self) -> Sequence[str]:
        left = f"{counted(self.unapproved, 'record')} for topic {self.topic}"
        return [f"Not in approved_plan, and so left unwritten: {left}"] if self.unapproved else []

    def losses(self) -> Sequence[Loss]:
        """In a compacted topic, a key's new value is the end of its old one."""
        spans: dict[int, range] = {}
        for item in self.target.placed:
            if self.target.compacted and item.latest and item.latest.value is not None:
                offset = item.latest.offset
                span = spans.get(item.partition, range(offset, offset + 1))
                spans[item.partition] = range(min(span.start, offset), max(span.stop, offset + 1))
        loss = Loss(LossKind.SUPERSEDE, self.topic, self.topic_id, spans, by_pattern=self.target.by_pattern)
        return [loss] if spans else []

    def refusals(self) -> Sequence[Refusal]:
        reason = f"a record written to {self.topic} could damage the state that it holds"
        return [Refusal("internal", self.topic, reason)] if self.internal else []


def shown(data: bytes | None) -> str:
    if data is None:
        return "null"
    try:
        text = json.dumps(data.decode(), ensure_ascii=False)
        text = text if "\\" not in text or not data.decode().isprintable() else f"'{data.decode()}'"
    except UnicodeDecodeError:
        text = f"base64:{base64.b64encode(data).decode()}"
    most = _MOST_CHARACTERS_SHOWN
    return text if len(text) <= most else f"{text[:most]}... ({show_size(len(data))})"


def _label(item: Placed) -> str:
    return f"{shown(item.seed.key)} in partition {item.partition}"


def _content(value: bytes | None, headers: Headers | None) -> str:
    pairs = ", ".join(f"{shown(name)}={shown(header)}" for name, header in headers or ())
    return ("tombstone" if value is None else shown(value)) + (f", headers {pairs}" if pairs else "")


def distinct(topic: str, seeds: Sequence[Seed]) -> list[Seed]:
    """Each key once. The same record twice is harmless; two different ones for a key have no right answer."""
    by_key = {seed.key: seed for seed in seeds}
    raise_all(
        f"records gives the key {shown(seed.key)} of topic {topic} two different values. Keep one"
        for seed in seeds
        if seed.digest != by_key[seed.key].digest
    )
    return list(by_key.values())


def plan_writes(targets: Sequence[KeyedTopic], journal_topic: str) -> Plan:
    changes, warnings = [], list[str]()
    for target in targets:
        name = target.topic.name
        if missing := [item for item in target.placed if not item.holds]:
            internal = name in KAFKA_STATE_TOPICS or name == journal_topic
            changes.append(WriteRecords(name, target.topic.id, target._replace(placed=missing), internal))
            warnings += _warnings(target, missing)
    raise_all(
        f"The record with key {shown(item.seed.key)} takes {size:,} bytes, and topic {change.topic} "
        f"takes {change.target.largest_batch:,} at most. Raise its max.message.bytes"
        for change in changes
        for item in change.target.placed
        if (size := HEADER_SIZE + item.seed.most_bytes) > change.target.largest_batch
    )
    return Plan(changes, scope=Selection(tuple(target.topic.name for target in targets)), warnings=warnings)


def _warnings(target: KeyedTopic, missing: Sequence[Placed]) -> Iterator[str]:
    name = target.topic.name
    if not target.compacted and any(item.seed.value is None for item in missing):
        yield f"Topic {name} is not compacted, so a key's old values stay before the tombstone until they expire"
    new = [shown(item.seed.key) for item in missing if item.latest is None]
    if new and any(item.not_javas_choice for item in target.placed):
        yield (
            f"Topic {name} has keys outside the partitions that Java's producer chooses. The new key {listed(new)} "
            "goes to Java's choice, which may not be that of the topic's own producers"
        )
