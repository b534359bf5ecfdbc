"""What a broker offers a client: its API versions, and an instance id for telemetry."""

from __future__ import annotations

from .._client.cluster import Cluster
from .._protocol.messages import API_VERSIONS, Api, kafka_python
from .._protocol.schemas import Schema
from .topics import id_text

_SUBSCRIPTION = (
    "throttle_time_ms:int32 error_code:int16 client_instance_id:uuid subscription_id:int32 "
    "accepted_compression_types:[]int8 push_interval_ms:int32 telemetry_max_bytes:int32 delta_temporality:bool "
    "requested_metrics:[]string"
)
GET_TELEMETRY_SUBSCRIPTIONS = Api(
    "GetTelemetrySubscriptions", 0, 0, "3.7", schema=Schema(71, "client_instance_id:uuid", _SUBSCRIPTION)
)


def api_versions_at(cluster: Cluster, node: int) -> dict[str, tuple[int, int]]:
    """By name, or by number where kafka-python knows none."""
    names = {key.value: key.name for key in kafka_python("protocol.api_key").ApiKey}
    offered = cluster.call(node, API_VERSIONS, {}).api_keys
    return {names.get(item.api_key, str(item.api_key)): (item.min_version, item.max_version) for item in offered}


def client_instance_id(cluster: Cluster) -> str | None:
    """Only a broker with a telemetry reporter offers one."""
    if not cluster.supports(GET_TELEMETRY_SUBSCRIPTIONS):
        return None
    reply = cluster.ask(GET_TELEMETRY_SUBSCRIPTIONS, {"client_instance_id": None})
    return None if reply.error_code else id_text(reply.client_instance_id)
