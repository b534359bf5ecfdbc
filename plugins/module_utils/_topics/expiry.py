"""Reading how much a tighter retention would cost."""

from __future__ import annotations

from collections.abc import Mapping

from .._api.offsets import list_offsets, read_ranges
from .._api.sizes import read_sized_logs
from .._engine.session import Session
from .._model.topics import Topic
from .._plan.retention import Cut, Logs


def read_logs(session: Session, cuts: Mapping[Topic, Cut]) -> Logs:
    """The extent of these topics' logs, and where each cut by time falls."""
    if not cuts:
        return Logs()
    partitions = [key for topic in cuts for key in topic.topic_partitions]
    ranges = read_ranges(session.cluster, partitions)
    times = {
        key: max(session.now_ms - cut.time_ms, 0)
        for topic, cut in cuts.items()
        if cut.time_ms is not None
        for key in topic.topic_partitions
    }
    first_kept = {key: found.offset for key, found in list_offsets(session.cluster, times).items()}
    return read_sized_logs(session.cluster, ranges, partitions)._replace(first_kept=first_kept)
