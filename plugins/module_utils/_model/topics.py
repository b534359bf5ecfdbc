"""Topics and partitions, as read from a cluster."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

KAFKA_STATE_TOPICS = frozenset(
    {"__consumer_offsets", "__transaction_state", "__share_group_state", "__remote_log_metadata"}
)
NO_LEADER = -1


class TopicPartition(NamedTuple):
    topic: str
    partition: int

    def __str__(self) -> str:
        return f"{self.topic}[{self.partition}]"

    def as_result(self) -> dict[str, str | int]:
        return {"topic": self.topic, "partition": self.partition}


class Partition(NamedTuple):
    id: int
    leader: int
    leader_epoch: int
    replicas: tuple[int, ...]
    isr: tuple[int, ...]


class Topic(NamedTuple):
    name: str
    id: str | None
    """In Kafka's own spelling (URL-safe base64). None on a ZooKeeper cluster that has no topic ids."""
    partitions: tuple[Partition, ...]
    rights: frozenset[str] | None = None
    """The caller's own operations on the topic. None when they were not read or the broker does not say."""

    @property
    def identity(self) -> str:
        """What tells this topic from an earlier one of its name, as far as the cluster can."""
        return self.id or f"name:{self.name}"

    @property
    def replication_factor(self) -> int:
        # The least, since a partition being moved lists its old and its new replicas.
        return min((len(partition.replicas) for partition in self.partitions), default=0)

    @property
    def topic_partitions(self) -> list[TopicPartition]:
        return [TopicPartition(self.name, partition.id) for partition in self.partitions]

    def lacks(self, operation: str) -> bool:
        return self.rights is not None and operation not in self.rights


class LogRange(NamedTuple):
    start: int
    stable: int
    """Where the oldest open transaction begins; the same as `end` when none is open."""
    end: int
    """The high watermark."""


LogRanges = Mapping[TopicPartition, LogRange]
