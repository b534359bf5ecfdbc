"""Makes the batches of small partitions while the brokers are still making their logs, which takes longer."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import accumulate
from typing import TypeAlias

from ..._batches.rewriting.rewriter import LARGEST_PACKED
from ..._client.cluster import Cluster
from ..._errors import StorageError
from ..._model.topics import NO_LEADER, TopicPartition
from ..._runtime.threads import parallel_map
from .feed import CLOUD_READERS, Batch, Feed
from .pacing import Pacing

_MOST_BYTES = 16 << 20

BatchesAhead: TypeAlias = Mapping[TopicPartition, deque[Batch]]
"""Every batch of each of these partitions, from sequence number 0 on."""


def pack_ahead(cluster: Cluster, feeds: Iterable[Feed]) -> BatchesAhead:
    """Takes feeds that have written nothing, and leaves out those that need fillers or markers."""
    dense = (feed for feed in feeds if 0 < feed.remaining == feed.source.records)
    small = sorted((feed for feed in dense if _size(feed) <= LARGEST_PACKED), key=_size)
    chosen = [feed for feed, total in zip(small, accumulate(map(_size, small)), strict=True) if total <= _MOST_BYTES]
    if not chosen:
        return {}
    coalesce_below = Pacing.measured(cluster, cluster.leaders.get(chosen[0].key, NO_LEADER)).coalesce_below(len(chosen))
    threads = 1 if chosen[0].source.archive.storage.is_folder else CLOUD_READERS
    # The writer meets the same error, once the journal has what a rerun needs.
    with suppress(StorageError):
        return dict(parallel_map(lambda feed: (feed.key, _packed(feed, coalesce_below)), chosen, threads))
    return {}


def covers(batches: deque[Batch], feed: Feed, size_limit: int) -> bool:
    """Whether these batches are just what the feed has yet to write."""
    records = sum(batch.records for batch in batches)
    return records == feed.remaining == feed.source.records and all(len(each.data) <= size_limit for each in batches)


def _size(feed: Feed) -> int:
    return feed.source.raw_size


def _packed(feed: Feed, coalesce_below: int) -> deque[Batch]:
    feed.open(None, feed.size_limit)
    batches = deque[Batch]()
    while isinstance(batch := feed.next(coalesce_below), Batch):
        batches.append(batch)
    feed.close()
    return batches
