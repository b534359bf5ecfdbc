"""Where the last so many records, or bytes, of a partition begin.

Both searches step back from the end by a path that does not depend on the log start, so a second run finds the same
offset. Each is a generator that yields the span it wants measured, so that all partitions can share their requests.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping
from typing import TypeVar

Search = Generator[range, int, int]
Key = TypeVar("Key")

_STEPS = 16
_MOST_GROWTH = 4


def last_records(log: range, keep: int) -> Search:
    """Exact, also where compaction and transactions have left offsets without a record."""
    upper, reach = log.stop, 1
    while keep:
        if upper - log.start <= keep:
            return log.start
        span = range(max(upper - keep * reach, log.start), upper)
        found = yield span
        if found < keep or len(span) == keep:
            upper, keep, reach = span.start, keep - found, reach * 2
        else:
            reach //= 2
    return upper


def last_bytes(log: range, keep: int) -> Search:
    """Judged by samples. Keeps at least `keep` bytes, and about a sixteenth more at most."""
    upper, step, kept = log.stop, 1, 0
    stride = max(keep // _STEPS, 1)
    while kept < keep:
        if upper == log.start:
            return upper
        if upper - step < log.start:
            step //= 2
            continue
        size = yield range(upper - step, upper)
        if kept + size > keep + stride and step > 1:
            step //= 2
            continue
        upper, kept = upper - step, kept + size
        step = max(min(step * stride // max(size, 1), step * _MOST_GROWTH), 1)
    return upper


def run_together(
    searches: Mapping[Key, Search], measure: Callable[[Mapping[Key, range]], Mapping[Key, int]]
) -> dict[Key, int]:
    results: dict[Key, int] = {}
    answers: Mapping[Key, int | None] = dict.fromkeys(searches)
    while answers:
        wanted = {}
        for key, answer in answers.items():
            try:
                wanted[key] = next(searches[key]) if answer is None else searches[key].send(answer)
            except StopIteration as end:
                results[key] = end.value
        answers = measure(wanted) if wanted else {}
    return results
