"""Transactions, as their coordinators see them and as the partitions do."""

from __future__ import annotations

from typing import NamedTuple

from .topics import TopicPartition

FENCE_TIMEOUT_MS = 9973
"""The time-out that a fence leaves on the id. No application picks it, so it shows that none has come back since."""
ONGOING = "ongoing"
TRANSACTION_STATES = (
    "empty",
    ONGOING,
    "prepare_commit",
    "prepare_abort",
    "complete_commit",
    "complete_abort",
    "prepare_epoch_fence",
)


class Transaction(NamedTuple):
    """What a coordinator knows of one transactional id."""

    id: str
    state: str
    producer_id: int
    producer_epoch: int
    timeout_ms: int
    started_ms: int
    """Of its latest transaction; -1 if it has had none."""
    partitions: tuple[TopicPartition, ...]
    """Those that still await their marker."""

    @property
    def fenced(self) -> bool:
        return self.state == "empty" and self.timeout_ms == FENCE_TIMEOUT_MS


class OpenTransaction(NamedTuple):
    """A producer's records in one partition that no marker has ended yet."""

    partition: TopicPartition
    start_offset: int
    producer_id: int
    producer_epoch: int
    coordinator_epoch: int
    last_timestamp: int
    transactional_id: str | None = None
    hanging: bool = False
    """No coordinator will ever end it."""

    @property
    def identity(self) -> tuple[TopicPartition, int, int]:
        return self.partition, self.start_offset, self.producer_id
