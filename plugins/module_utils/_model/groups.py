"""Groups of all four protocols, in one shape."""

from __future__ import annotations

from typing import NamedTuple

from .topics import TopicPartition

CLASSIC, CONSUMER, SHARE, STREAMS = GROUP_TYPES = ("classic", "consumer", "share", "streams")
GROUP_STATES = (
    "empty",
    "stable",
    "preparing_rebalance",
    "completing_rebalance",
    "assigning",
    "reconciling",
    "not_ready",
)


class Member(NamedTuple):
    id: str
    instance_id: str | None
    client_id: str
    host: str
    topics: frozenset[str] | None
    """What it subscribes to or is assigned. None while a classic group rebalances, when Kafka does not say."""
    assignment: tuple[TopicPartition, ...] = ()


class Group(NamedTuple):
    name: str
    type: str
    state: str
    """In lower case with underscores: empty, stable, preparing_rebalance, ..."""
    coordinator: int
    protocol_type: str = ""
    assignor: str = ""
    members: tuple[Member, ...] = ()

    @property
    def live_topics(self) -> frozenset[str]:
        return frozenset(topic for member in self.members for topic in member.topics or ())

    @property
    def hides_its_topics(self) -> bool:
        return any(member.topics is None for member in self.members)


class Position(NamedTuple):
    offset: int
    """The next record to read."""
    metadata: str = ""
    """The client's own note on the commit. Share groups have none."""


class GroupPartition(NamedTuple):
    group: str
    partition: TopicPartition

    def __str__(self) -> str:
        return f"group {self.group} in {self.partition}"
