"""Brokers' log dirs, and moving replicas between those of one broker."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from .._client.cluster import Cluster
from .._client.connection import Unreachable
from .._client.routing import by_topic, send_sharded
from .._errors import listed
from .._model.moves import Copy, Disks, LogDir, Replica
from .._model.topics import TopicPartition
from .._protocol import codes
from .._protocol.codes import ItemResult
from .._protocol.messages import Api, Fields
from .._runtime.threads import in_parallel
from .offsets import DESCRIBE_LOG_DIRS
from .topics import list_topics

DESCRIBE_DISKS = DESCRIBE_LOG_DIRS._replace(newest=5)
ALTER_LOG_DIRS = Api("AlterReplicaLogDirs", 2, 2, writes=True)
_UNUSED_NAME = "-failsafe-kafka-unused-name"


def read_disks(cluster: Cluster, partitions: Collection[TopicPartition] | None) -> Disks:
    """Every live broker's log dirs, with these partitions or all. A broker that does not tell is left out."""
    topics = None if partitions is None else _numbers_by_topic(partitions, "topic")

    def results_at(node: int) -> Any:
        try:
            return cluster.call(node, DESCRIBE_DISKS, {"topics": topics}).results
        except Unreachable:
            return ()

    nodes = cluster.responsive_brokers() if cluster.supports(DESCRIBE_DISKS) else []
    log_dirs: dict[int, list[LogDir]] = {}
    current: dict[Replica, Copy] = {}
    future: dict[Replica, Copy] = {}
    for node, results in zip(nodes, in_parallel(results_at, nodes), strict=True):
        for result in sorted(results, key=lambda result: result.log_dir):
            log_dirs.setdefault(node, []).append(_log_dir(result))
            for topic in result.topics:
                for item in topic.partitions:
                    replica = Replica(TopicPartition(topic.name, item.partition_index), node)
                    (future if item.is_future_key else current)[replica] = Copy(result.log_dir, item.partition_size)
    return Disks(log_dirs, current, future)


def _log_dir(result: Any) -> LogDir:
    total, usable = (getattr(result, field, -1) for field in ("total_bytes", "usable_bytes"))
    return LogDir(
        result.log_dir,
        codes.explain(result.error_code) if result.error_code else None,
        None if total < 0 else total,
        None if usable < 0 else usable,
        bool(getattr(result, "is_cordoned", False)),
    )


def _numbers_by_topic(partitions: Iterable[TopicPartition], name_field: str) -> list[dict[str, Any]]:
    return [
        {name_field: name, "partitions": [key.partition for key in keys]} for name, keys in by_topic(partitions).items()
    ]


def alter_log_dirs(
    cluster: Cluster, paths: Mapping[Replica, str], *, wait_for_replicas: bool = True
) -> dict[Replica, ItemResult[None]]:
    """Naming a replica's present log dir cancels its move. For one yet to come, the broker remembers the wish."""

    def request(replicas: Sequence[Replica]) -> Fields:
        by_path = defaultdict(list)
        for replica in replicas:
            by_path[paths[replica]].append(replica.partition)
        return {"dirs": [{"path": path, "topics": _numbers_by_topic(keys, "name")} for path, keys in by_path.items()]}

    def outcomes(reply: Any, replicas: Sequence[Replica]) -> Iterable[tuple[Replica, ItemResult[None]]]:
        for topic in reply.results:
            for item in topic.partitions:
                key = TopicPartition(topic.topic_name, item.partition_index)
                yield Replica(key, replicas[0].broker), ItemResult(item.error_code)

    return send_sharded(
        cluster,
        ALTER_LOG_DIRS,
        paths,
        route=lambda cluster, replicas, attempt: {replica: replica.broker for replica in replicas},
        request=request,
        outcomes=outcomes,
        retry_on=codes.PASSING if wait_for_replicas else (),
    )


def why_topics_may_be_hidden(cluster: Cluster, visible: Collection[str], disks: Disks) -> str | None:
    """A listing leaves out what the caller may not describe. Log dirs name those topics, and so does an unused name."""
    unlisted = sorted({replica.partition.topic for replica in disks.current}.difference(visible))
    hidden = list_topics(cluster, [*unlisted, _UNUSED_NAME]).hidden
    if named := sorted(hidden - {_UNUSED_NAME}):
        return codes.missing_right("describe", "topic", listed(named))
    return codes.missing_right("describe", "topic", "*") if hidden else None
