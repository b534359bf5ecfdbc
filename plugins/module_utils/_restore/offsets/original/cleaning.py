"""Having the log cleaner remove the fillers. Each replica has its own cleaner, and any may serve a consumer."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress

from ...._api.log import FETCH, fetch_outcomes, fetch_request
from ...._api.topics import read_topics
from ...._batches.batches import Batch, walk
from ...._batches.records import record_offsets
from ...._client.cluster import Cluster
from ...._client.connection import Unreachable
from ...._errors import ClusterError, WayOn, listed
from ...._model.topics import Partition, TopicPartition
from ...._plan.config_classes import COMPACTION_LAG, POLICY, Values, policy_of
from ...._protocol.fetch_reply import Fetched
from ...._runtime.backoff import Backoff
from ...._runtime.progress import Progress
from ...._units import LONG_MAX, whole_number

TOMBSTONE_TIME, _SEGMENT_TIME = "delete.retention.ms", "segment.ms"
AROUND_CLEANING = {POLICY: "delete", _SEGMENT_TIME: str(LONG_MAX)}
# Under these the log cleaner takes every closed segment, and the next record closes the active one.
_WHILE_CLEANING = {POLICY: "compact", _SEGMENT_TIME: "1", "min.cleanable.dirty.ratio": "0", COMPACTION_LAG: "0"}
_LEAST_TOMBSTONE_MS = 86_400_000
# The cleaner looks for work every 15 seconds by default, and has other topics to see to.
_LEAST_SECONDS = 180
_BYTES_A_SECOND = 2 << 20
_FOLLOWERS_SERVE_FROM_VERSION = 11
_SECONDS_UNTIL_SAID = 2


def compacts(values: Values) -> bool:
    return "compact" in (policy_of(values) or ())


def drops_tombstones_soon(values: Values) -> bool:
    return (whole_number(values.get(TOMBSTONE_TIME)) or 0) < _LEAST_TOMBSTONE_MS


def while_cleaning(values: Values) -> dict[str, str]:
    """What a topic with these configs of its own borrows, so that its fillers go and its tombstones stay."""
    if drops_tombstones_soon(values):
        return {**_WHILE_CLEANING, TOMBSTONE_TIME: str(_LEAST_TOMBSTONE_MS)}
    return _WHILE_CLEANING


def wait_until_in_sync(cluster: Cluster, keys: Collection[TopicPartition], progress: Progress) -> set[int]:
    """Returns the brokers that stayed out of sync.

    A replica closes its segment only between appends. One that fetches the last fillers together with the record after
    them keeps them in its active segment, which its cleaner never takes.
    """
    for attempt in Backoff(max(cluster.settings.timeout, _LEAST_SECONDS)):
        behind = {
            node for each in _partitions(cluster, keys).values() for node in each.replicas if node not in each.isr
        }
        if not behind:
            break
        if not attempt:
            progress.say(f"Waiting for the replicas on broker {listed(sorted(behind))} to be in sync")
    return behind


def wait_for_cleaner(
    cluster: Cluster,
    fillers: Mapping[TopicPartition, Collection[int]],
    size: int,
    out_of_sync: Collection[int],
    progress: Progress,
    *ways_on: WayOn,
) -> None:
    """Wait until no replica has a record at the offsets of each partition's first and last filler.

    The cleaner works from the start. But a replica that was away may have the first fillers and never get the last.
    """
    seconds = max(cluster.settings.timeout, _LEAST_SECONDS) + size / _BYTES_A_SECOND
    backoff, clean, said = Backoff(seconds), set[tuple[TopicPartition, int]](), False
    started = time.monotonic()
    for _attempt in backoff:
        waiting = _replicas(cluster, fillers) - clean
        by_node: defaultdict[int, dict[TopicPartition, Collection[int]]] = defaultdict(dict)
        for key, node in waiting:
            by_node[node][key] = fillers[key]
        if done := {(key, node) for node, offsets in by_node.items() for key in _without(cluster, node, offsets)}:
            clean |= done
            backoff.progressed()
        if not (waiting := waiting - done):
            return
        if all(node in out_of_sync for _key, node in waiting):
            break
        if not said and (said := time.monotonic() - started > _SECONDS_UNTIL_SAID):
            if unclosed := unclosed_replicas(cluster, {key: max(fillers[key]) for key, _node in waiting}):
                raise ClusterError(
                    f"{_still_holding(unclosed)}. It did not close their segment, so its log cleaner cannot take them",
                    WayOn("Keep consumers away, and run the task again"),
                )
            progress.say("Waiting for Kafka's log cleaner to remove the fillers")
    raise ClusterError(
        _still_holding(waiting),
        WayOn("Keep consumers away, see that the broker is in sync and its log cleaner runs, and run the task again"),
        *ways_on,
    )


def unclosed_replicas(cluster: Cluster, last_fillers: Mapping[TopicPartition, int]) -> set[tuple[TopicPartition, int]]:
    """Those whose log ends with the record after the last filler, and in the same segment. No waiting mends that."""
    unclosed = set()
    for key, node in _replicas(cluster, last_fillers) if last_fillers else ():
        offset = last_fillers[key]
        with suppress(Unreachable):
            first = _first_batch(cluster, node, key, offset)
            if first and first[1].high_watermark == offset + 2 and _has_record(*first, offset):
                # A fetch never reads past the end of a segment.
                longer = _first_batch(cluster, node, key, offset, most_bytes=first[0].size + 1)
                if longer and _has_record(*longer, offset) and len(longer[1].data) > longer[0].end:
                    unclosed.add((key, node))
    return unclosed


def _still_holding(replicas: Collection[tuple[TopicPartition, int]]) -> str:
    brokers, partitions = sorted({node for _key, node in replicas}), sorted({key for key, _node in replicas})
    return (
        f"Broker {listed(brokers)} may still hold fillers of {listed(partitions)}, which a consumer would read as "
        "records with no key and no value"
    )


def _partitions(cluster: Cluster, keys: Collection[TopicPartition]) -> dict[TopicPartition, Partition]:
    topics = read_topics(cluster, {key.topic for key in keys})
    if gone := {key.topic for key in keys} - topics.keys():
        raise ClusterError(f"{listed(sorted(gone))} was deleted while it was being restored. Run the task again")
    return {key: topics[key.topic].partitions[key.partition] for key in keys}


def _replicas(cluster: Cluster, keys: Collection[TopicPartition]) -> set[tuple[TopicPartition, int]]:
    # One that is out of sync may have copied fillers too, and may lead tomorrow.
    any_serves = (cluster.version_of(FETCH) or 0) >= _FOLLOWERS_SERVE_FROM_VERSION
    return {
        (key, node)
        for key, each in _partitions(cluster, keys).items()
        for node in (each.replicas if any_serves else [each.leader])
    }


def _without(cluster: Cluster, node: int, offsets: Mapping[TopicPartition, Collection[int]]) -> list[TopicPartition]:
    """The partitions that, on this broker, have no record at these offsets any more."""
    clean = []
    with suppress(Unreachable):
        for key, some in offsets.items():
            if all(_is_hole(cluster, node, key, offset) for offset in sorted(some, reverse=True)):
                clean.append(key)
    return clean


def _is_hole(cluster: Cluster, node: int, key: TopicPartition, offset: int) -> bool:
    first = _first_batch(cluster, node, key, offset)
    return first is not None and not _has_record(*first, offset)


def _has_record(batch: Batch, fetched: Fetched, offset: int) -> bool:
    return offset in record_offsets(batch, fetched.data[batch.position : batch.end])


def _first_batch(
    cluster: Cluster, node: int, key: TopicPartition, offset: int, most_bytes: int = 1
) -> tuple[Batch, Fetched] | None:
    # One partition a request, since only a reply's first is sure to get a whole batch.
    reply = cluster.call(node, FETCH, fetch_request({key: offset}, most_bytes, most_bytes, committed=False))
    for _key, outcome in fetch_outcomes(reply, [key]):
        if outcome.value and (batch := next(walk(outcome.value.data, cut_tail=True), None)):
            return batch, outcome.value
    return None
