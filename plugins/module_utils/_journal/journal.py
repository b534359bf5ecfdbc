"""The journal:

a small compacted topic that holds what a killed run leaves for the next. See docs/safety/kill-safety.md.
"""

from __future__ import annotations

import json
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from .._api.configs import describe_topic_configs
from .._api.log import fetch, produce
from .._api.offsets import EARLIEST, read_offsets
from .._api.topics import NewTopic, confirm_partitions, create_topics, list_topics
from .._client.cluster import METADATA, Cluster
from .._client.routing import chunks
from .._errors import ClusterError
from .._model.acls import operations_in
from .._model.configs import list_items
from .._model.topics import TopicPartition
from .._protocol import codes
from .._protocol.messages import kafka_python

FORMAT = 1
_BATCH_BYTES = 512 << 10
_CONFIG = {
    "cleanup.policy": "compact",
    "segment.ms": "3600000",
    "segment.bytes": "4194304",
    "min.compaction.lag.ms": "600000",
    "delete.retention.ms": "3600000",
    "max.message.bytes": "2097152",
    "compression.type": "uncompressed",
}


class JournalEntry(NamedTuple):
    body: Mapping[str, Any]
    offset: int
    written_ms: int


class Journal:
    """Entries are JSON mappings, filed under a kind and a subject, which is usually a topic's id."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.name = cluster.settings.journal_topic
        self.exists = False
        self.unreadable_reason: str | None = None
        """Why the caller cannot read it. It may then hold anything."""
        self._partition = TopicPartition(self.name, 0)
        self._entries: dict[tuple[str, str], JournalEntry] = {}
        self._position = 0
        self.refresh()

    def get(self, kind: str, subject: str) -> Mapping[str, Any] | None:
        entry = self._entries.get((kind, subject))
        return None if entry is None else entry.body

    def entries(self, kind: str) -> dict[str, JournalEntry]:
        return {subject: entry for (entry_kind, subject), entry in self._entries.items() if entry_kind == kind}

    @property
    def kinds(self) -> set[str]:
        return {kind for kind, _subject in self._entries}

    def refresh(self) -> set[tuple[str, str]]:
        """Read what others have written since. Returns the kinds and subjects that it touched."""
        if not self.exists and not self.unreadable_reason:
            listing = list_topics(self.cluster, [self.name])
            self.exists = self.name in listing.topics
            if listing.hidden:
                self.unreadable_reason = codes.missing_right("read", "topic", self.name)
        if not self.exists or self.unreadable_reason:
            return set()
        position = self._position
        try:
            return self._take_in(self._new_records())
        except BaseException:
            self._position = position
            raise

    def write(self, kind: str, bodies: Mapping[str, Mapping[str, Any] | None]) -> None:
        """Put entries by subject; None removes one. Hold the subjects first (claims.py)."""

        records = [
            (f"{kind}/{subject}".encode(), None if body is None else json.dumps({"format": FORMAT, **body}).encode())
            for subject, body in bodies.items()
        ]
        for chunk in chunks(records, _BATCH_BYTES, lambda record: len(record[0]) + len(record[1] or b"")):
            outcome = produce(self.cluster, {self._partition: _batch(chunk)})[self._partition]
            if outcome.code:
                raise ClusterError(f"Cannot write to the journal {self.name}: {outcome.explanation}")
        if records:
            self.refresh()

    def require_writable(self) -> None:
        """Fail unless the caller could write to it, creating it if need be. Writes nothing."""
        fields = {"topics": [{"name": self.name}], "allow_auto_topic_creation": False}
        entry = self.cluster.ask(METADATA, {**fields, "include_topic_authorized_operations": True}).topics[0]
        rights = frozenset() if self.unreadable_reason else operations_in(entry.topic_authorized_operations)
        lacking = [right for right in ("read", "write") if rights is not None and right not in rights]
        if lacking:
            raise self.unusable(codes.missing_right(" and ".join(lacking), "topic", self.name))
        if not self.exists:
            self._create(validate_only=True)
            return
        configs = describe_topic_configs(self.cluster, [self.name], ["cleanup.policy"])[self.name].value or {}
        if "cleanup.policy" in configs and list_items(configs["cleanup.policy"].value or "") != ["compact"]:
            raise self.unusable("its cleanup.policy is not compact, so Kafka would expire its entries")

    def create(self) -> None:
        if not self.exists:
            self._create(validate_only=False)
            confirm_partitions(self.cluster, {self.name: 1})
            self.exists = True

    def unusable(self, cause: str) -> ClusterError:
        return ClusterError(
            f"This task needs the journal {self.name}, so that another run can finish it after a kill, but {cause}. "
            "Mend that, or name another journal_topic"
        )

    def _create(self, *, validate_only: bool) -> None:
        topic = NewTopic(self.name, 1, min(len(self.cluster.brokers), 3), _CONFIG)
        outcome = create_topics(self.cluster, [topic], validate_only=validate_only)[self.name]
        if outcome.code in codes.FORBIDDEN:
            raise self.unusable("it does not exist yet: " + codes.missing_right("create", "topic", self.name))
        if outcome.code not in (0, codes.TOPIC_ALREADY_EXISTS):
            raise self.unusable(f"it cannot be created: {outcome.explanation}")

    def _take_in(self, records: Iterable[Any]) -> set[tuple[str, str]]:
        """Most records are superseded until the cleaner comes, so only the last of each key is parsed."""
        latest: dict[bytes, Any] = {}
        rewritten: set[bytes] = set()
        for record in records:
            earlier = latest.setdefault(record.key, record)
            if earlier.value != record.value:
                latest[record.key] = record
                rewritten.add(record.key)
            elif len(latest) == 1:
                # Someone else's topic is refused at its first record, not after all of them.
                self._parse(record)
        parsed = [(*self._parse(record), record.key in rewritten) for record in latest.values()]
        for key, entry, changed_meanwhile in parsed:
            if entry is None:
                self._entries.pop(key, None)
            # A write that was retried keeps its first place, on which the order of claims rests.
            elif changed_meanwhile or self.get(*key) != entry.body:
                self._entries[key] = entry
        return {key for key, _entry, _changed in parsed}

    def _new_records(self) -> Iterator[Any]:

        while True:
            outcome = fetch(self.cluster, {self._partition: self._position}, 8 << 20, committed=False)[self._partition]
            if outcome.code in codes.FORBIDDEN:
                self.unreadable_reason = codes.missing_right("read", "topic", self.name)
                return
            position = self._position
            if outcome.code == codes.OFFSET_OUT_OF_RANGE:
                self._position = read_offsets(self.cluster, [self._partition], EARLIEST)[self._partition]
                if self._position > position:
                    continue
            if outcome.code or outcome.value is None:
                raise ClusterError(f"Cannot read the journal {self.name}: {outcome.explanation}")
            for batch in _batches(bytes(outcome.value.data)):
                yield from (record for record in batch if record.offset >= position)
                self._position = batch.next_offset
            if self._position >= outcome.value.high_watermark or self._position == position:
                return

    def _parse(self, record: Any) -> tuple[tuple[str, str], JournalEntry | None]:
        try:
            kind, subject = record.key.decode().split("/", 1)
            body = None if record.value is None else json.loads(record.value)
            version = FORMAT if body is None else int(body.pop("format"))
        except (AttributeError, KeyError, TypeError, ValueError, RecursionError):
            raise ClusterError(
                f"The record at offset {record.offset} of {self.name} is no journal entry. "
                "journal_topic must name a topic that nothing else writes to"
            ) from None
        if version > FORMAT:
            raise ClusterError(
                f"The journal {self.name} has format {version}, from a later release. Upgrade the collection"
            )
        return (kind, subject), None if body is None else JournalEntry(body, record.offset, record.timestamp)


def _batches(data: bytes) -> Iterator[Any]:
    if data:
        records = kafka_python("record.memory_records").MemoryRecords(data)
        while (batch := records.next_batch()) is not None:
            yield batch


def _batch(records: Iterable[tuple[bytes, bytes | None]]) -> bytes:
    builder = kafka_python("record.default_records").DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 1 << 30)
    now_ms = int(time.time() * 1000)
    for offset, (key, value) in enumerate(records):
        builder.append(offset, now_ms, key, value, [])
    return bytes(builder.build())
