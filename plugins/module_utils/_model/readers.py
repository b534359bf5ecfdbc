"""The groups that read some topics, whatever their protocol."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from .topics import TopicPartition


class Reader(NamedTuple):
    group: str
    type: str
    """classic, consumer, share or streams."""
    live_topics: frozenset[str] = frozenset()
    """Those of the topics asked about that live members subscribe to or are assigned."""
    offsets: Mapping[TopicPartition, int] = {}
    """The next record that it would read, in each partition where it has a position."""


class Readers(NamedTuple):
    groups: tuple[Reader, ...] = ()
    unreadable_reason: str | None = None
    """Why there may be more, naming the right that is missing. None when the list is whole."""
