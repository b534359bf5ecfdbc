"""Waiting for moved replicas to catch up."""

from __future__ import annotations

import time
from collections.abc import Mapping

from .._api.log_dirs import read_disks
from .._api.reassignments import read_moves
from .._api.topics import listing_at
from .._client.cluster import Cluster
from .._client.propagation import confirm
from .._errors import ClusterError, listed
from .._model.moves import Disks, Moves, Replica, Replicas, ReplicaTarget
from .._model.topics import TopicPartition
from .._runtime.progress import Meter, Progress
from .._units import counted, show_duration, show_size


def wait_for_reassignment(
    cluster: Cluster, targets: Mapping[TopicPartition, ReplicaTarget], progress: Progress, limit_ms: int | None = None
) -> None:
    """Return once none of these partitions moves. Gives up after `timeout` without progress, or after `limit_ms`."""
    started = time.monotonic()
    backoff = cluster.backoff()
    pending = dict(targets)
    meter: Meter | None = None
    least_left = 0
    last_seen: object = None
    why = f"nothing was copied for {cluster.settings.timeout:g} s (the timeout option)"
    for _attempt in backoff:
        moves, disks = read_moves(cluster), read_disks(cluster, pending)
        pending = {key: target for key, target in pending.items() if _is_moving(key, target, moves, disks)}
        if not pending:
            return
        copied = _copied(pending, moves, disks)
        left = _bytes_left(copied, disks)
        if meter is None:
            meter, least_left = progress.meter(f"Moving {counted(len(pending), 'partition')}", left), left
            progress.say(f"Waiting for {counted(len(pending), 'partition')} to move: {show_size(left)} to copy")
        gain = max(least_left - left, 0)
        meter.advance(gain, gain)
        least_left -= gain
        if copied != last_seen:
            last_seen = copied
            backoff.progressed()
        if limit_ms is not None and (time.monotonic() - started) * 1000 >= limit_ms:
            why = f"wait_timeout is {show_duration(limit_ms)}"
            break
    raise ClusterError(
        f"Stopped waiting for {listed(pending)}: {why}. Kafka goes on moving, under any throttle that is set. "
        "To wait on, or to cancel, use kafka_reassignment with state: finished or state: cancelled",
        moving=[key.as_result() for key in pending],
    )


def _is_moving(key: TopicPartition, target: ReplicaTarget, moves: Moves, disks: Disks) -> bool:
    # A broker that does not answer may be copying still.
    return key in moves or any(
        Replica(key, broker) in disks.future or broker not in disks.log_dirs for broker in target.log_dirs
    )


def _copied(pending: Mapping[TopicPartition, ReplicaTarget], moves: Moves, disks: Disks) -> dict[Replica, int]:
    """The size so far of each copy that is being filled."""
    added = (Replica(key, broker) for key in pending if key in moves for broker in moves[key].adding)
    sizes = {replica: disks.current[replica].size if replica in disks.current else 0 for replica in added}
    return sizes | {replica: copy.size for replica, copy in disks.future.items() if replica.partition in pending}


def _bytes_left(copied: Mapping[Replica, int], disks: Disks) -> int:
    whole = disks.partition_sizes()
    return sum(max(whole.get(replica.partition, 0) - size, 0) for replica, size in copied.items())


def confirm_replicas(cluster: Cluster, expected: Mapping[TopicPartition, Replicas], *, finished: bool = True) -> None:
    """Wait until every broker shows just these replicas; unless `finished`, the old ones may stand beside them."""

    def unseen(node: int) -> list[str]:
        topics = listing_at(cluster, node, {key.topic for key in expected}).topics
        shown = {(name, item.id): item.replicas for name, topic in topics.items() for item in topic.partitions}
        return [
            f"replicas {list(replicas)} of {key} (it has {list(shown[key])})"
            for key, replicas in expected.items()
            if key in shown and (shown[key] if finished else shown[key][: len(replicas)]) != replicas
        ]

    if expected:
        confirm(cluster, "the reassignment", unseen)
