"""Borrowing configs for a restore, so that the logs use them before the next record arrives."""

from __future__ import annotations

from collections.abc import Mapping

from ..._api.zookeeper import pause_for_zookeeper
from ..._journal.borrowing import borrow
from ..._journal.entries import RESTORE
from ..._journal.journal import Journal
from ..._model.topics import Topic

# A log that still has the old value of one of these takes the record all the same, and stores it wrongly.
_FIRST = frozenset({"message.timestamp.type", "segment.ms"})


def borrow_for_restore(journal: Journal, topics: Mapping[str, Topic], values: Mapping[str, Mapping[str, str]]) -> None:
    """A broker shows a change of configs before its logs use it, but does not show the next one until they do."""
    first = {name: {key: each[key] for key in each if key in _FIRST} for name, each in values.items()}
    for step in (first, values):
        if names := [name for name in step if step[name]]:
            borrow(journal, [topics[name] for name in names], step, RESTORE, resumable=True)
    if values:
        pause_for_zookeeper(journal.cluster)
