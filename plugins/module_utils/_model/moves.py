"""Replicas on their way between brokers, and where on a broker they lie."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .topics import Partition, Topic, TopicPartition

Replicas = tuple[int, ...]
"""Broker ids, the preferred leader first."""


class Move(NamedTuple):
    """A reassignment under way. `replicas` has the old and the new together."""

    replicas: Replicas
    adding: Replicas
    removing: Replicas

    @property
    def target(self) -> Replicas:
        return tuple(node for node in self.replicas if node not in self.removing)

    @property
    def origin(self) -> Replicas:
        """What a cancel leaves. Kafka does not remember the old order."""
        return tuple(node for node in self.replicas if node not in self.adding)


Moves = Mapping[TopicPartition, Move]


class Replica(NamedTuple):
    partition: TopicPartition
    broker: int


class Copy(NamedTuple):
    """A replica's files in one log dir."""

    path: str
    size: int


class LogDir(NamedTuple):
    path: str
    error: str | None
    total_bytes: int | None
    usable_bytes: int | None
    cordoned: bool
    """Closed to new replicas."""


class Disks(NamedTuple):
    """What the brokers that answered have in their log dirs."""

    log_dirs: Mapping[int, Sequence[LogDir]] = {}
    current: Mapping[Replica, Copy] = {}
    future: Mapping[Replica, Copy] = {}
    """Being filled in another log dir of the same broker."""

    def settled_path(self, replica: Replica) -> str | None:
        copy = self.future.get(replica) or self.current.get(replica)
        return copy.path if copy else None

    def partition_sizes(self) -> dict[TopicPartition, int]:
        """The largest copy of each."""
        return {
            replica.partition: copy.size
            for replica, copy in sorted(self.current.items(), key=lambda item: item[1].size)
        }

    def is_cordoned(self, broker: int) -> bool:
        log_dirs = self.log_dirs.get(broker)
        return bool(log_dirs) and all(log_dir.cordoned for log_dir in log_dirs or ())


class ReplicaTarget(NamedTuple):
    """Where a partition is to be."""

    replicas: Replicas
    log_dirs: Mapping[int, str] = {}
    """By broker, where it matters."""


class Layout(NamedTuple):
    """Topics, with the moves that were under way when they looked like this."""

    topics: Mapping[str, Topic]
    moves: Moves

    def settled(self) -> dict[TopicPartition, Partition]:
        """Each partition, with the replicas that it has once its move has ended."""
        return {
            TopicPartition(name, partition.id): partition._replace(
                replicas=settled_replicas(name, partition, self.moves)
            )
            for name, topic in self.topics.items()
            for partition in topic.partitions
        }


def settled_replicas(topic: str, partition: Partition, moves: Moves) -> Replicas:
    """The replicas that a partition has once the move under way, if any, has ended."""
    move = moves.get(TopicPartition(topic, partition.id))
    return move.target if move else partition.replicas


def may_be_moving(topic: Topic) -> bool:
    """A move ends as soon as all its replicas are in sync."""
    return any(len(partition.isr) < len(partition.replicas) for partition in topic.partitions)
