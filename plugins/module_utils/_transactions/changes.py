"""Ending transactions, and shutting producers out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from .._errors import listed
from .._model.topics import KAFKA_STATE_TOPICS
from .._model.transactions import ONGOING, OpenTransaction, Transaction
from .._plan.plan import Change, Drift, Loss, LossKind, Refusal, TopicChange
from .._units import counted, show_time


def abort_loss(topic: str, topic_id: str | None, spans: Mapping[int, range], *, by_pattern: bool = False) -> list[Loss]:
    """Undecided offset commits are no state yet, and their hanging stops the offsets topic's compaction."""
    harmless = topic in KAFKA_STATE_TOPICS or not any(spans.values())
    return [] if harmless else [Loss(LossKind.ABORT, topic, topic_id, spans, by_pattern=by_pattern)]


@dataclass(frozen=True)
class FenceProducer(Change):
    action = "fence"
    noun = "producer"
    transaction: Transaction
    lost: Sequence[Loss]

    @property
    def subject(self) -> str:
        return self.transaction.id

    @property
    def open_since(self) -> int | None:
        return self.transaction.started_ms if self.transaction.state == ONGOING else None

    def before(self) -> Mapping[str, object]:
        if self.open_since is None:
            return {"producer": "may write"}
        partitions = listed(self.transaction.partitions)
        return {"producer": "may write", "transaction": f"open since {show_time(self.open_since)}", "on": partitions}

    def after(self) -> Mapping[str, object]:
        return {"producer": "fenced"} | ({} if self.open_since is None else {"transaction": "aborted"})

    def terms(self) -> Mapping[str, Any]:
        topics = sorted(loss.topic for loss in self.lost)
        return {"producer_id": self.transaction.producer_id, "open_since": self.open_since, "topics": topics}

    def within(self, approved: Mapping[str, Any]) -> Self | None:
        if approved["producer_id"] != self.transaction.producer_id:
            raise Drift("another producer has taken the id since the plan was made")
        if self.open_since not in (None, approved["open_since"]):
            raise Drift("it has begun another transaction since the plan was made")
        if others := sorted({loss.topic for loss in self.lost}.difference(approved["topics"])):
            raise Drift(f"its transaction has also written to {listed(others)} since the plan was made")
        return self

    def losses(self) -> Sequence[Loss]:
        return self.lost

    def refusals(self) -> Sequence[Refusal]:
        """An open transaction has a partition. Kafka leaves out those of topics that the caller may not describe."""
        if self.open_since is None or self.transaction.partitions:
            return ()
        reason = (
            f"cannot tell whether {self.subject} writes to a protected topic: the caller may not describe its topics"
        )
        return [Refusal("unverified", None, reason)]


@dataclass(frozen=True)
class AbortHanging(TopicChange):
    action = "abort_hanging_transactions_of"
    hanging: Sequence[OpenTransaction]
    ends: Mapping[int, int]
    by_pattern: bool

    def before(self) -> Mapping[str, object]:
        hidden = {_label(item): self.ends[item.partition.partition] - item.start_offset for item in self.hanging}
        return {label: f"hanging, and hides {counted(count, 'record')}" for label, count in hidden.items()}

    def after(self) -> Mapping[str, object]:
        return {_label(item): "aborted" for item in self.hanging}

    def terms(self) -> Mapping[str, Any]:
        return {"transactions": list(map(_identity, self.hanging))}

    def within(self, approved: Mapping[str, Any]) -> Self | None:
        hanging = [item for item in self.hanging if _identity(item) in approved["transactions"]]
        return replace(self, hanging=hanging) if hanging else None

    def losses(self) -> Sequence[Loss]:
        spans = {
            item.partition.partition: range(item.start_offset, self.ends[item.partition.partition])
            for item in sorted(self.hanging, reverse=True)
        }
        return abort_loss(self.topic, self.topic_id, spans, by_pattern=self.by_pattern)


def _label(item: OpenTransaction) -> str:
    return f"partition {item.partition.partition}, from offset {item.start_offset}, producer {item.producer_id}"


def _identity(item: OpenTransaction) -> dict[str, int]:
    return {"partition": item.partition.partition, "start_offset": item.start_offset, "producer_id": item.producer_id}
