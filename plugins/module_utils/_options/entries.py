"""Bulk input: a list of entries, for which the task's own options are the defaults."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, TypeVar

from .._errors import InputError, raise_all

Key = TypeVar("Key")
Value = TypeVar("Value")


def entries_of(params: Mapping[str, Any], option: str) -> list[Mapping[str, Any]]:
    """Without the list, the task itself is the one entry."""
    if params[option] is None:
        return [params]
    return [{**params, **{key: value for key, value in entry.items() if value is not None}} for entry in params[option]]


def parse_keyed(
    entries: Iterable[object], source: str, parse: Callable[[object, str], tuple[Key, Value]]
) -> dict[Key, Value]:
    """Reports every bad or repeated entry at once. `parse` gets an entry, and its place for messages."""
    parsed: dict[Key, Value] = {}
    problems = []
    for number, entry in enumerate(entries, 1):
        where = f"{source}, entry {number}"
        try:
            key, value = parse(entry, where)
        except InputError as error:
            problems.append(str(error))
            continue
        if key in parsed:
            problems.append(f"{where}: {key} is listed twice. Keep one")
        parsed[key] = value
    raise_all(problems)
    return parsed


def refuse_repeats(subjects: Iterable[Hashable], noun: str) -> None:
    raise_all(
        f"{noun} {subject} is given {count} times. Merge those entries into one"
        for subject, count in Counter(subjects).items()
        if count > 1
    )
