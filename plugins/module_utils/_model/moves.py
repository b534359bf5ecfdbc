"""Replicas on their way between brokers, and where on a broker they lie."""

from __future__ import annotations

from collections.abc import Mapping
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


class Copies(NamedTuple):
    current: Mapping[Replica, Copy] = {}
    future: Mapping[Replica, Copy] = {}
    """Being filled in another log dir of the same broker."""


def settled_replicas(topic: str, partition: Partition, moves: Moves) -> Replicas:
    """The replicas that a partition has once the move under way, if any, has ended."""
    move = moves.get(TopicPartition(topic, partition.id))
    return move.target if move else partition.replicas


def may_be_moving(topic: Topic) -> bool:
    """A move ends as soon as all its replicas are in sync."""
    return any(len(partition.isr) < len(partition.replicas) for partition in topic.partitions)
