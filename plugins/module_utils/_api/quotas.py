"""Client quotas."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from .._client.cluster import Cluster
from .._client.propagation import confirm, read_consistent
from .._client.routing import send_sharded, to_any_broker
from .._errors import ClusterError
from .._protocol import codes
from .._protocol.codes import ItemResult
from .._protocol.messages import Api

DESCRIBE_QUOTAS = Api("DescribeClientQuotas", 0, 1, since="2.6")
ALTER_QUOTAS = Api("AlterClientQuotas", 0, 1, since="2.6", writes=True)
DEFAULT = "<default>"
_ENTITY_TYPES = ("user", "client-id", "ip")

Quotas = Mapping[str, float]
QuotaEdits = Mapping[str, "float | None"]


class Entity(NamedTuple):
    """Whom a quota is for. Each part is a name, DEFAULT, or None where the entity lacks it."""

    user: str | None = None
    client_id: str | None = None
    ip: str | None = None

    def __str__(self) -> str:
        parts = {"user": self.user, "client_id": self.client_id, "ip": self.ip}
        return ", ".join(f"{part}={name}" for part, name in parts.items() if name is not None)


def _entity(parts: Iterable[Any]) -> Entity:
    names = {part.entity_type: DEFAULT if part.entity_name is None else part.entity_name for part in parts}
    return Entity(*map(names.get, _ENTITY_TYPES))


def _parts(entity: Entity) -> list[dict[str, str | None]]:
    return [
        {"entity_type": kind, "entity_name": None if name == DEFAULT else name}
        for kind, name in zip(_ENTITY_TYPES, entity, strict=True)
        if name is not None
    ]


def _quotas_at(cluster: Cluster, node: int) -> dict[Entity, Quotas]:
    reply = cluster.call(node, DESCRIBE_QUOTAS, {"components": [], "strict": False})
    if reply.error_code in codes.FORBIDDEN:
        raise ClusterError(f"Cannot read the quotas: {codes.missing_right('describe_configs', 'cluster')}")
    if reply.error_code:
        raise ClusterError(f"Cannot read the quotas: {codes.explain(reply.error_code, reply.error_message)}")
    return {
        _entity(entry.entity): {item.key: item.value for item in entry.values}
        for entry in reply.entries or ()
        if entry.values
    }


def read_quotas(cluster: Cluster) -> dict[Entity, Quotas]:
    return read_consistent(cluster, "the quotas", lambda node: _quotas_at(cluster, node), lambda quotas: quotas)


def alter_quotas(
    cluster: Cluster, edits: Mapping[Entity, QuotaEdits], *, validate_only: bool = False
) -> dict[Entity, ItemResult[None]]:
    def request(entities: Sequence[Entity]) -> dict[str, Any]:
        entries = [
            {
                "entity": _parts(entity),
                "ops": [
                    {"key": key, "value": float(value or 0), "remove": value is None}
                    for key, value in edits[entity].items()
                ],
            }
            for entity in entities
        ]
        return {"entries": entries, "validate_only": validate_only}

    return send_sharded(
        cluster,
        ALTER_QUOTAS.validating(validate_only),
        edits,
        route=to_any_broker,
        request=request,
        outcomes=lambda reply, entities: (
            (_entity(entry.entity), ItemResult(entry.error_code, entry.error_message)) for entry in reply.entries
        ),
        weight=lambda entity: len(edits[entity]),
    )


def confirm_quotas(cluster: Cluster, edits: Mapping[Entity, QuotaEdits]) -> None:
    def unseen(node: int) -> list[Entity]:
        shown = _quotas_at(cluster, node)
        return [
            entity
            for entity, values in edits.items()
            if any(shown.get(entity, {}).get(key) != value for key, value in values.items())
        ]

    confirm(cluster, "the new quotas", unseen)
