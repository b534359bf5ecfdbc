"""Requests about the cluster as a whole: the caller's rights on it, and its registered brokers."""

from __future__ import annotations

from typing import Any, NamedTuple

from .._client.cluster import Cluster
from .._client.routing import send_sharded, to_controller
from .._errors import ClusterError
from .._model.acls import operations_in
from .._protocol import codes
from .._protocol.codes import ItemResult
from .._protocol.messages import Api, Fields
from .._protocol.schemas import Schema
from .acls import DESCRIBE_CLUSTER

ERROR_REPLY = "throttle_time_ms:int32 error_code:int16 error_message:string?"
DESCRIBE_FENCED_BROKERS = DESCRIBE_CLUSTER._replace(oldest=2, since="4.0")
UNREGISTER_BROKER = Api("UnregisterBroker", 0, 0, "3.0", writes=True, schema=Schema(64, "broker_id:int32", ERROR_REPLY))
_BROKER_ID_NOT_REGISTERED = 102


class Registration(NamedTuple):
    id: int
    host: str
    port: int
    rack: str | None
    fenced: bool
    """Down, or cut off from the controller."""


def ask_controller(cluster: Cluster, api: Api, fields: Fields) -> ItemResult[Any]:
    """One request whose reply has one error code. The value is the reply."""

    def outcomes(reply: Any, keys: object) -> list[tuple[str, ItemResult[Any]]]:
        return [(api.name, ItemResult(reply.error_code, getattr(reply, "error_message", None), reply))]

    results = send_sharded(
        cluster, api, [api.name], route=to_controller, request=lambda keys: fields, outcomes=outcomes
    )
    return results[api.name]


def require_cluster_right(cluster: Cluster, operation: str, doing: object) -> None:
    """For requests that have no `validate_only`."""
    if cluster.supports(DESCRIBE_CLUSTER):
        reply = cluster.ask(DESCRIBE_CLUSTER, {"include_cluster_authorized_operations": True})
        rights = operations_in(reply.cluster_authorized_operations)
        if rights is not None and operation not in rights:
            raise ClusterError(f"Cannot {doing}: {codes.missing_right(operation, 'cluster')}")


def registrations_at(cluster: Cluster, node: int) -> dict[int, Registration]:
    """Every registered broker, live or not, as one broker knows them."""
    reply = cluster.call(node, DESCRIBE_FENCED_BROKERS, {"include_fenced_brokers": True})
    if reply.error_code:
        raise ClusterError(f"Cannot list the brokers: {codes.explain(reply.error_code, reply.error_message)}")
    found = (Registration(item.broker_id, item.host, item.port, item.rack, item.is_fenced) for item in reply.brokers)
    return {broker.id: broker for broker in sorted(found)}


def unregister_broker(cluster: Cluster, broker: int) -> ItemResult[Any]:
    outcome = ask_controller(cluster, UNREGISTER_BROKER, {"broker_id": broker})
    return ItemResult(0) if outcome.code == _BROKER_ID_NOT_REGISTERED else outcome
