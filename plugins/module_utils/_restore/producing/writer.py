"""Writes many partitions at once, each with one batch in flight, and never sends a batch again without looking.

A worker is a thread with one request under way, which carries a batch for each of its partitions.
"""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any, NamedTuple

from ..._api.log import PRODUCE, produce_outcomes, produce_request
from ..._api.offsets import LEADER_RETRIES, partition_problem
from ..._batches.rewriting.rewriter import LARGEST_PACKED
from ..._client.cluster import Cluster
from ..._client.connection import Unreachable
from ..._client.routing import to_leaders
from ..._errors import ClusterError, WayOn
from ..._model.topics import NO_LEADER, TopicPartition
from ..._protocol import codes
from ..._protocol.codes import ItemResult
from ..._runtime.heap import reuse_large_buffers
from ..._runtime.progress import Meter
from ..._runtime.rate import RateLimiter
from ..._runtime.threads import in_parallel
from .ahead import BatchesAhead, covers
from .backlog import Backlog
from .feed import CLOUD_READERS, Batch, Feed, Markers, WritePosition
from .markers import MarkerWriter
from .pacing import Pacing
from .target import require_positions

# Brokers drop a request above socket.request.max.bytes, and some services set that low.
_REQUEST_BYTES = 8 << 20
_TOO_LARGE = frozenset({10, 18})
# A wrong checksum, a sequence out of order or repeated, and a producer that the broker has forgotten.
_LOOK_AGAIN = LEADER_RETRIES | {2, 45, 46, 59}
_PAUSE_AFTER_A_FAILURE = 0.1
# A worker takes so many at once only if they are small. Workers that read those side by side pass the GIL round at
# every step, and all get slower.
_MANY_FEEDS = 50
_READING_MANY = threading.Lock()


class _Shared(NamedTuple):
    """What the workers have in common. A feed's entries are touched only by the worker that holds it."""

    cluster: Cluster
    markers: MarkerWriter
    backlog: Backlog
    pool: Executor | None
    meter: Meter
    rate: RateLimiter
    pacing: Pacing
    size_limits: dict[Feed, int]
    """The largest batch that is sent: less when throttled, or when the broker's own codec makes batches grow."""
    failing_since: dict[Feed, float]
    ahead: dict[Feed, deque[Batch]]


def write(
    cluster: Cluster, feeds: Sequence[Feed], ahead: BatchesAhead, markers: MarkerWriter, meter: Meter, rate: RateLimiter
) -> None:
    """Bring every feed from its position to its stop."""
    feeds = [feed for feed in feeds if feed.remaining]
    if not feeds:
        return
    # Unthrottled, a stored batch above the usual size still goes out unchanged.
    step = rate.step(LARGEST_PACKED)
    limits = {feed: min(feed.size_limit, step) if step < LARGEST_PACKED else feed.size_limit for feed in feeds}
    packed = {feed: each for feed in feeds if (each := ahead.get(feed.key)) and covers(each, feed, limits[feed])}
    # Those go first, which frees their memory. Then the largest, so that none is left to run alone at the end.
    feeds.sort(key=lambda feed: (feed not in packed, -feed.source.records))
    reuse_large_buffers()
    pacing = Pacing.measured(cluster, cluster.leaders.get(feeds[0].key, NO_LEADER))
    workers = pacing.workers(len(cluster.brokers), len(feeds))
    backlog = Backlog(feeds, lambda feed: cluster.leaders.get(feed.key, NO_LEADER), workers)
    pool = None if feeds[0].source.archive.storage.is_folder else ThreadPoolExecutor(CLOUD_READERS)
    shared = _Shared(cluster, markers, backlog, pool, meter, rate, pacing, limits, {}, packed)
    try:
        in_parallel(_Worker.run, [_Worker(shared) for _worker in range(workers)])
    finally:
        backlog.stop()
        if pool:
            pool.shutdown(wait=False, cancel_futures=True)


class _Worker:
    def __init__(self, shared: _Shared) -> None:
        self._shared = shared
        self._cluster = shared.cluster
        self._backlog = shared.backlog
        self._leader = NO_LEADER
        self._ready: dict[Feed, Batch | Markers] = {}

    def run(self) -> None:
        try:
            while not self._backlog.stopped.is_set():
                self._cluster.cancellation.check()
                if self._ready:
                    self._take(self._backlog.more_feeds(self._leader, list(self._ready)))
                    self._send_markers()
                    self._send()
                else:
                    self._leader, feeds = self._backlog.first_feeds()
                    if not feeds:
                        return
                    self._take(feeds)
        except BaseException:
            self._backlog.stop()
            raise

    def _take(self, feeds: Sequence[Feed]) -> None:
        for feed in feeds:
            if feed not in self._shared.ahead:
                feed.open(self._shared.pool, self._shared.size_limits[feed])
        with _READING_MANY if len(feeds) >= _MANY_FEEDS else nullcontext():
            self._prepare(feeds)

    def _prepare(self, feeds: Sequence[Feed]) -> None:
        coalesce_below = self._shared.pacing.coalesce_below(self._backlog.open_partitions)
        for feed in feeds:
            ahead = self._shared.ahead.get(feed)
            if following := ahead.popleft() if ahead else feed.next(coalesce_below):
                self._ready[feed] = following

    def _send_markers(self) -> None:
        counts = {feed: each.offsets for feed, each in self._ready.items() if isinstance(each, Markers)}
        if not counts:
            return
        offsets = {feed.key: range(feed.position.offset, feed.position.offset + counts[feed]) for feed in counts}
        outcomes, failed = self._shared.markers.write(self._leader, offsets), []
        for feed in counts:
            del self._ready[feed]
            if outcomes[feed.key].code:
                failed.append(feed)
                self._note_failure(feed, outcomes[feed.key], 0, 0)
            else:
                self._advance(feed, feed.position._replace(offset=offsets[feed.key].stop))
        self._prepare([feed for feed in counts if feed not in failed])
        self._release(counts, failed)

    def _send(self) -> None:
        sending: dict[Feed, Batch] = {}
        size = 0
        for feed, batch in [(feed, each) for feed, each in self._ready.items() if isinstance(each, Batch)]:
            if sending and size + len(batch.data) > self._shared.rate.step(_REQUEST_BYTES):
                break
            del self._ready[feed]
            sending[feed] = batch
            size += len(batch.data)
        self._shared.rate.spend(size, self._backlog.stopped)
        if not sending or self._backlog.stopped.is_set():
            return
        outcomes, failed = self._produce(sending), []
        for feed, (data, records) in sending.items():
            outcome = outcomes.get(feed.key, ItemResult(codes.NETWORK_EXCEPTION, "The reply left the partition out"))
            if outcome.code or outcome.value is None:
                self._ready.pop(feed, None)
                failed.append(feed)
                self._note_failure(feed, outcome, len(data), records)
            else:
                self._advance(feed, feed.after(outcome.value, records), len(data))
        self._release(sending, failed)

    def _release(self, sent: Iterable[Feed], failed: Sequence[Feed]) -> None:
        if failed:
            self._look_again(failed)
        self._backlog.release(self._leader, [feed for feed in sent if not feed.remaining or feed in failed])

    def _produce(self, sending: Mapping[Feed, Batch]) -> dict[TopicPartition, ItemResult[int]]:
        batches = {feed.key: batch.data for feed, batch in sending.items()}
        request = produce_request(batches, self._cluster.timeout_ms)
        try:
            reply = self._cluster.call(self._leader, PRODUCE, request, meanwhile=lambda: self._prepare(list(sending)))
        except Unreachable as error:
            return dict.fromkeys(batches, ItemResult(codes.NETWORK_EXCEPTION, str(error)))
        return dict(produce_outcomes(reply, list(batches)))

    def _advance(self, feed: Feed, position: WritePosition, size: int = 0) -> None:
        before, feed.position = feed.remaining, position
        if feed.remaining < before:
            self._shared.meter.advance(before - feed.remaining, size)
            self._shared.failing_since.pop(feed, None)

    def _note_failure(self, feed: Feed, outcome: ItemResult[Any], size: int, records: int) -> None:
        """Raises unless another try could succeed."""
        problem = partition_problem("restore into", "write")(feed.key, outcome)
        if outcome.code in _TOO_LARGE:
            if records == 1:
                raise ClusterError(
                    f"{problem}. One record takes {size:,} bytes",
                    WayOn("To let it in, with a higher max.message.bytes", give=["config"]),
                )
            self._shared.size_limits[feed] = size // 2
            return
        if outcome.code not in _LOOK_AGAIN:
            raise ClusterError(problem)
        timeout, now = self._cluster.settings.timeout, time.monotonic()
        if now - self._shared.failing_since.setdefault(feed, now) > timeout:
            raise ClusterError(f"{problem}. It made no progress for {timeout:g} s (the timeout option)")

    def _look_again(self, feeds: Sequence[Feed]) -> None:
        """A failed batch may have landed all the same, so the log says where to go on."""
        self._backlog.stopped.wait(_PAUSE_AFTER_A_FAILURE)
        to_leaders(self._cluster, [feed.key for feed in feeds], 1)
        positions = require_positions(self._cluster, feeds)
        for feed in feeds:
            self._shared.ahead.pop(feed, None)
            self._advance(feed, positions[feed.key])
