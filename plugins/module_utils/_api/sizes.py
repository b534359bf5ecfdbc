"""How large logs are, with what they keep in remote storage."""

from __future__ import annotations

from collections.abc import Collection

from .._client.cluster import Cluster
from .._errors import ClusterError
from .._model.topics import LogRanges, TopicPartition
from .._plan.retention import Logs
from .offsets import LIST_OFFSETS, read_offsets, read_sizes

_EARLIEST_LOCAL = -4
_FIRST_VERSION_WITH_LOCAL_START = 8


def read_sized_logs(cluster: Cluster, ranges: LogRanges, partitions: Collection[TopicPartition]) -> Logs:
    """Kafka tells only the bytes on its own disks, so remote records are taken to be as large as local ones."""
    sizes = read_sizes(cluster, partitions)
    filled = [key for key in sizes if ranges[key].start < ranges[key].end]
    local_starts = {}
    if filled and (cluster.version_of(LIST_OFFSETS) or 0) >= _FIRST_VERSION_WITH_LOCAL_START:
        try:
            local_starts = read_offsets(cluster, filled, _EARLIEST_LOCAL)
        except ClusterError:
            return Logs(ranges, sizes, tiered=set(filled))
    tiered = {key for key, start in local_starts.items() if start > ranges[key].start}
    for key in tiered:
        start, _stable, end = ranges[key]
        size = sizes.pop(key)
        if end > local_starts[key]:
            sizes[key] = size * (end - start) // (end - local_starts[key])
    return Logs(ranges, sizes, tiered=tiered)
