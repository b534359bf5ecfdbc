"""The controller quorum: its state, and adding and removing voters."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from .._client.cluster import Cluster
from .._client.routing import send_sharded, to_controller
from .._errors import ClusterError
from .._protocol import codes
from .._protocol.codes import ItemResult
from .._protocol.messages import Api
from .._protocol.schemas import Schema
from .controller import ERROR_REPLY, ask_controller
from .topics import id_text, id_uuid

_VOTER = "voter_id:int32 voter_directory_id:uuid"
_ADD = f"cluster_id:string? timeout_ms:int32 {_VOTER} listeners:[]{{name:string host:string port:uint16}}"
DESCRIBE_QUORUM = Api("DescribeQuorum", 0, 2, "3.3")
ADD_VOTER = Api("AddRaftVoter", 0, 0, "3.9", writes=True, schema=Schema(80, _ADD, ERROR_REPLY))
REMOVE_VOTER = Api(
    "RemoveRaftVoter", 0, 0, "3.9", writes=True, schema=Schema(81, f"cluster_id:string? {_VOTER}", ERROR_REPLY)
)
_DUPLICATE_VOTER, _VOTER_NOT_FOUND = 126, 127
# Members fetch at least twice a second.
_SILENT_MS = 10_000


class Listener(NamedTuple):
    name: str
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.name}://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"


class Member(NamedTuple):
    id: int
    directory_id: str | None
    log_end_offset: int
    last_fetch_ms: int | None = None
    last_caught_up_ms: int | None = None
    listeners: tuple[Listener, ...] = ()


class Quorum(NamedTuple):
    leader_id: int
    leader_epoch: int
    high_watermark: int
    voters: Sequence[Member]
    observers: Sequence[Member]

    def is_live(self, member: Member) -> bool:
        """By the leader's clock, which stamps its own entry with the time of the answer."""
        now_ms = max(voter.last_fetch_ms or 0 for voter in self.voters)
        return member.last_fetch_ms is not None and now_ms - member.last_fetch_ms < _SILENT_MS


def describe_quorum(cluster: Cluster) -> ItemResult[Quorum]:
    def outcomes(reply: Any, keys: Sequence[str]) -> Iterable[tuple[str, ItemResult[Quorum]]]:
        item = reply if reply.error_code else reply.topics[0].partitions[0]
        quorum = None if item.error_code else _quorum(item, getattr(reply, "nodes", None) or ())
        yield keys[0], ItemResult(item.error_code, getattr(item, "error_message", None), quorum)

    fields = {"topics": [{"topic_name": "__cluster_metadata", "partitions": [{"partition_index": 0}]}]}
    return send_sharded(
        cluster, DESCRIBE_QUORUM, ["quorum"], route=to_controller, request=lambda keys: fields, outcomes=outcomes
    )["quorum"]


def why_no_quorum(outcome: ItemResult[Quorum]) -> str:
    return codes.missing_right("describe", "cluster") if outcome.code in codes.FORBIDDEN else outcome.explanation


def read_quorum(cluster: Cluster) -> Quorum:
    outcome = describe_quorum(cluster)
    if outcome.value is None:
        raise ClusterError(f"Cannot describe the quorum: {why_no_quorum(outcome)}")
    return outcome.value


def _quorum(partition: Any, nodes: Iterable[Any]) -> Quorum:
    listeners = {node.node_id: tuple(Listener(at.name, at.host, at.port) for at in node.listeners) for node in nodes}

    def member(item: Any) -> Member:
        fetched, caught_up = (getattr(item, f"last_{what}_timestamp", -1) for what in ("fetch", "caught_up"))
        return Member(
            item.replica_id,
            id_text(getattr(item, "replica_directory_id", None)),
            item.log_end_offset,
            None if fetched < 0 else fetched,
            None if caught_up < 0 else caught_up,
            listeners.get(item.replica_id, ()),
        )

    voters, observers = (
        sorted(map(member, items), key=lambda one: one.id) for items in (partition.current_voters, partition.observers)
    )
    return Quorum(partition.leader_id, partition.leader_epoch, partition.high_watermark, voters, observers)


def add_voter(cluster: Cluster, node: int, directory_id: str, listeners: Iterable[Listener]) -> ItemResult[Any]:
    fields = {
        **_naming(cluster, node, directory_id),
        "timeout_ms": cluster.timeout_ms,
        "listeners": [{"name": item.name, "host": item.host, "port": item.port} for item in listeners],
    }
    outcome = ask_controller(cluster, ADD_VOTER, fields)
    # A retry after a lost reply ends this way.
    return ItemResult(0) if outcome.code == _DUPLICATE_VOTER else outcome


def remove_voter(cluster: Cluster, node: int, directory_id: str) -> ItemResult[Any]:
    outcome = ask_controller(cluster, REMOVE_VOTER, _naming(cluster, node, directory_id))
    return ItemResult(0) if outcome.code == _VOTER_NOT_FOUND else outcome


def _naming(cluster: Cluster, node: int, directory_id: str) -> dict[str, object]:
    return {"cluster_id": cluster.id, "voter_id": node, "voter_directory_id": id_uuid(directory_id)}
