"""Choosing partitions with `partition_ids`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from .._errors import InputError, listed, raise_all
from .._model.topics import Topic, TopicPartition
from .._units import parse_count


def partition_ids(params: Mapping[str, Any]) -> frozenset[int] | None:
    """None means every partition; an empty list never does."""
    given = params.get("partition_ids")
    if given is None:
        return None
    items = given if isinstance(given, list) else [given]
    if not items:
        raise InputError('partition_ids is empty. An empty list never means "all": leave the option out for that')
    return frozenset(parse_count(item, "partition_ids", most=2**31 - 1) for item in items)


def choose_partitions(topics: Iterable[Topic], ids: frozenset[int] | None) -> list[TopicPartition]:
    chosen, problems = [], []
    for topic in topics:
        count = len(topic.partitions)
        if missing := sorted(number for number in ids or () if number >= count):
            problems.append(
                f"partition_ids: topic {topic.name} has no partition {listed(missing)}; its last is {count - 1}"
            )
        chosen += [key for key in topic.topic_partitions if ids is None or key.partition in ids]
    raise_all(problems)
    return chosen
