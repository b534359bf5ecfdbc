"""Choosing partitions with `partition_ids`."""

from __future__ import annotations

from collections.abc import Iterable

from .._errors import listed, raise_all
from .._model.topics import Topic, TopicPartition
from .params import Params
from .values import parse_ids


def partition_ids(params: Params) -> frozenset[int] | None:
    """None means every partition; an empty list never does."""
    return parse_ids(params.get("partition_ids"), "partition_ids", most=2**31 - 1)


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
