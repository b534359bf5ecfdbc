"""Starting, listing and cancelling moves between brokers, and electing leaders."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .._client.cluster import Cluster
from .._client.propagation import read_consistent
from .._client.routing import by_topic, send_sharded, to_controller
from .._errors import ClusterError
from .._model.moves import Layout, Move, Replicas
from .._model.topics import Topic, TopicPartition
from .._protocol import codes
from .._protocol.codes import ItemResult
from .._protocol.messages import Api, Fields
from .controller import ask_controller
from .topics import listing_at

LIST_REASSIGNMENTS = Api("ListPartitionReassignments", 0, 0)
ALTER_REASSIGNMENTS = Api("AlterPartitionReassignments", 0, 0, writes=True)
ELECT_LEADERS = Api("ElectLeaders", 2, 2, writes=True)
ELECTION_TYPES = {"preferred": 0, "unclean": 1}
_MOST_ELECTIONS = 1000
_ELECTION_NOT_NEEDED, _NO_REASSIGNMENT_IN_PROGRESS = 84, 85


def list_moves(cluster: Cluster) -> dict[TopicPartition, Move] | None:
    """Every move under way, as the controller has them. None if the caller may not know."""
    if not cluster.supports(LIST_REASSIGNMENTS):
        return None
    outcome = ask_controller(cluster, LIST_REASSIGNMENTS, {"timeout_ms": cluster.timeout_ms, "topics": None})
    if outcome.code in codes.FORBIDDEN:
        return None
    if outcome.code or outcome.value is None:
        raise ClusterError(f"Cannot list the reassignments: {outcome.explanation}")
    return {
        TopicPartition(topic.name, item.partition_index): Move(
            tuple(item.replicas), tuple(item.adding_replicas), tuple(item.removing_replicas)
        )
        for topic in outcome.value.topics
        for item in topic.partitions
    }


def read_moves(cluster: Cluster) -> dict[TopicPartition, Move]:
    """The same, where not knowing is an error."""
    moves = list_moves(cluster)
    if moves is None:
        offered = cluster.supports(LIST_REASSIGNMENTS)
        cause = codes.missing_right("describe", "cluster") if offered else "this service does not offer them"
        raise ClusterError(f"Cannot list the reassignments: {cause}")
    return moves


def read_layout(cluster: Cluster, topics: Mapping[str, Topic]) -> Layout:
    """Add the moves to topics just read. Had one ended in between, its old and new replicas would pass for settled."""
    for _attempt in cluster.backoff():
        moves = read_moves(cluster)
        doubtful = {
            name: topic
            for name, topic in topics.items()
            if any(len(item.isr) < len(item.replicas) and (name, item.id) not in moves for item in topic.partitions)
        }
        again = _read_again(cluster, doubtful) if doubtful else {}
        if _replicas(again) == _replicas(doubtful):
            return Layout(topics, moves)
        topics = {
            name: again.get(name, topic) for name, topic in topics.items() if name in again or name not in doubtful
        }
    raise ClusterError("The replicas kept changing while they were read. Run the task again")


def _read_again(cluster: Cluster, names: Iterable[str]) -> dict[str, Topic]:
    return read_consistent(cluster, "the replicas", lambda node: listing_at(cluster, node, names).topics, _replicas)


def _replicas(topics: Mapping[str, Topic]) -> dict[str, list[Replicas]]:
    return {name: [partition.replicas for partition in topic.partitions] for name, topic in topics.items()}


def alter_moves(
    cluster: Cluster, targets: Mapping[TopicPartition, Replicas | None]
) -> dict[TopicPartition, ItemResult[None]]:
    """Start moves. None cancels one, and is content if it has ended."""

    def request(keys: Sequence[TopicPartition]) -> Fields:
        topics = [
            {
                "name": name,
                "partitions": [{"partition_index": key.partition, "replicas": targets[key]} for key in group],
            }
            for name, group in by_topic(keys).items()
        ]
        return {"timeout_ms": cluster.timeout_ms, "topics": topics}

    def outcomes(reply: Any, keys: Sequence[TopicPartition]) -> Iterable[tuple[TopicPartition, ItemResult[None]]]:
        if reply.error_code:
            yield from ((key, ItemResult(reply.error_code, reply.error_message)) for key in keys)
            return
        for topic in reply.responses:
            for item in topic.partitions:
                code = 0 if item.error_code == _NO_REASSIGNMENT_IN_PROGRESS else item.error_code
                yield TopicPartition(topic.name, item.partition_index), ItemResult(code, item.error_message)

    return send_sharded(cluster, ALTER_REASSIGNMENTS, targets, route=to_controller, request=request, outcomes=outcomes)


def elect_leaders(
    cluster: Cluster, partitions: Iterable[TopicPartition], election: str
) -> dict[TopicPartition, ItemResult[None]]:
    def request(keys: Sequence[TopicPartition]) -> Fields:
        topics = [
            {"topic": name, "partitions": [key.partition for key in group]} for name, group in by_topic(keys).items()
        ]
        return {"election_type": ELECTION_TYPES[election], "topic_partitions": topics, "timeout_ms": cluster.timeout_ms}

    def outcomes(reply: Any, keys: Sequence[TopicPartition]) -> Iterable[tuple[TopicPartition, ItemResult[None]]]:
        if reply.error_code:
            yield from ((key, ItemResult(reply.error_code)) for key in keys)
            return
        for topic in reply.replica_election_results:
            for item in topic.partition_result:
                code = 0 if item.error_code == _ELECTION_NOT_NEEDED else item.error_code
                yield TopicPartition(topic.topic, item.partition_id), ItemResult(code, item.error_message)

    return send_sharded(
        cluster,
        ELECT_LEADERS,
        partitions,
        route=to_controller,
        request=request,
        outcomes=outcomes,
        most=_MOST_ELECTIONS,
    )
