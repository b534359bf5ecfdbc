"""Bulk input: a list of entries, for which the task's own options are the defaults."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from .errors import raise_all


def entries_of(params: Mapping[str, Any], option: str) -> list[Mapping[str, Any]]:
    """Without the list, the task itself is the one entry."""
    if params[option] is None:
        return [params]
    return [{**params, **{key: value for key, value in entry.items() if value is not None}} for entry in params[option]]


def refuse_repeats(subjects: Iterable[Hashable], noun: str) -> None:
    raise_all(
        f"{noun} {subject} is given {count} times. Merge those entries into one"
        for subject, count in Counter(subjects).items()
        if count > 1
    )
