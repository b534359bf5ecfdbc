"""Reading, creating and deleting ACLs, and what the caller may do to the cluster."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from .._client.cluster import Cluster
from .._client.propagation import confirm, read_consistent
from .._client.routing import send_sharded, to_controller
from .._errors import ClusterError
from .._model.acls import OPERATIONS, PATTERN_TYPES, PERMISSIONS, RESOURCE_TYPES, Acl, operations_in
from .._protocol import codes
from .._protocol.codes import ItemResult
from .._protocol.messages import Api

_WITHOUT_ACLS = "Use the service's own access control; protected_topics still guards topics against this collection"
DESCRIBE_ACLS = Api("DescribeAcls", 1, 3)
CREATE_ACLS = Api("CreateAcls", 1, 3, writes=True, instead=_WITHOUT_ACLS)
DELETE_ACLS = Api("DeleteAcls", 1, 3, writes=True, instead=_WITHOUT_ACLS)
DESCRIBE_CLUSTER = Api("DescribeCluster", 0, 2)
_ANY = 1
# The controller takes 10,000, but a busy one would not answer them within the timeout, and would get them again.
_MOST_AT_ONCE = 500


class AclListing(NamedTuple):
    acls: frozenset[Acl]
    code: int = 0

    @property
    def no_authorizer(self) -> bool:
        return self.code == codes.SECURITY_DISABLED

    @property
    def known(self) -> bool:
        """False when there may be ACLs that we were not shown."""
        return not self.code or self.no_authorizer

    @property
    def why_not(self) -> str:
        if self.no_authorizer:
            return "this cluster has no authorizer, so it has no ACLs. Set authorizer.class.name on its brokers"
        if self.code in codes.FORBIDDEN:
            return codes.missing_right("describe", "cluster")
        if self.code == codes.UNSUPPORTED_VERSION:
            return f"the cluster does not offer {DESCRIBE_ACLS.name}. {_WITHOUT_ACLS}"
        return f"the cluster does not list them: {codes.explain(self.code)}"

    def required(self) -> frozenset[Acl]:
        if self.code:
            raise ClusterError(f"Cannot read the ACLs: {self.why_not}")
        return self.acls


def _names(table: dict[str, int]) -> dict[int, str]:
    return {code: name for name, code in table.items()}


def acls_at(cluster: Cluster, node: int) -> AclListing:
    if not cluster.supports(DESCRIBE_ACLS):
        return AclListing(frozenset(), codes.UNSUPPORTED_VERSION)
    everything = {
        "resource_type_filter": _ANY,
        "resource_name_filter": None,
        "pattern_type_filter": _ANY,
        "principal_filter": None,
        "host_filter": None,
        "operation": _ANY,
        "permission_type": _ANY,
    }
    reply = cluster.call(node, DESCRIBE_ACLS, everything)
    types, patterns, operations, permissions = map(_names, (RESOURCE_TYPES, PATTERN_TYPES, OPERATIONS, PERMISSIONS))
    acls = frozenset(
        Acl(
            types.get(resource.resource_type, str(resource.resource_type)),
            resource.resource_name,
            patterns.get(resource.pattern_type, str(resource.pattern_type)),
            entry.principal,
            entry.host,
            operations.get(entry.operation, str(entry.operation)),
            permissions[entry.permission_type],
        )
        for resource in reply.resources
        for entry in resource.acls
    )
    return AclListing(acls, reply.error_code)


def read_acls(cluster: Cluster) -> AclListing:
    """Every ACL of the cluster, or the reason why they are not known."""
    return read_consistent(cluster, "the ACLs", lambda node: acls_at(cluster, node), lambda listing: listing)


def read_cluster_rights(cluster: Cluster) -> frozenset[str] | None:
    """The caller's operations on the cluster; empty without Describe. Delete is never among them, even if allowed."""
    if not cluster.supports(DESCRIBE_CLUSTER):
        return None
    reply = cluster.ask(DESCRIBE_CLUSTER, {"include_cluster_authorized_operations": True})
    return None if reply.error_code else operations_in(reply.cluster_authorized_operations)


def _wire_values(acl: Acl) -> tuple[object, ...]:
    return (
        RESOURCE_TYPES[acl.resource_type],
        acl.resource_name,
        PATTERN_TYPES[acl.pattern_type],
        acl.principal,
        acl.host,
        OPERATIONS[acl.operation],
        PERMISSIONS[acl.permission],
    )


def _entries(acls: Sequence[Acl], fields: str) -> list[dict[str, object]]:
    return [dict(zip(fields.split(), _wire_values(acl), strict=True)) for acl in acls]


def create_acls(cluster: Cluster, acls: Iterable[Acl]) -> dict[Acl, ItemResult[None]]:
    fields = "resource_type resource_name resource_pattern_type principal host operation permission_type"
    return send_sharded(
        cluster,
        CREATE_ACLS,
        acls,
        route=to_controller,
        most=_MOST_AT_ONCE,
        request=lambda chunk: {"creations": _entries(chunk, fields)},
        outcomes=lambda reply, chunk: zip(
            chunk, (ItemResult(item.error_code, item.error_message) for item in reply.results), strict=False
        ),
    )


def delete_acls(cluster: Cluster, acls: Iterable[Acl]) -> dict[Acl, ItemResult[None]]:
    """All seven fields are sent, so each filter matches its one binding and no other."""
    fields = (
        "resource_type_filter resource_name_filter pattern_type_filter principal_filter host_filter "
        "operation permission_type"
    )

    def outcome(result: Any) -> ItemResult[None]:
        failed = next((item for item in (result, *result.matching_acls) if item.error_code), result)
        return ItemResult(failed.error_code, failed.error_message)

    return send_sharded(
        cluster,
        DELETE_ACLS,
        acls,
        route=to_controller,
        most=_MOST_AT_ONCE,
        request=lambda chunk: {"filters": _entries(chunk, fields)},
        outcomes=lambda reply, chunk: zip(chunk, map(outcome, reply.filter_results), strict=False),
    )


def confirm_acls(cluster: Cluster, present: Collection[Acl] = (), absent: Collection[Acl] = ()) -> None:
    """Wait until every broker shows the change, or no longer lets the caller look, which is the change at work."""

    def unseen(node: int) -> list[str]:
        listing = acls_at(cluster, node)
        if listing.code:
            return []
        missing = [str(acl) for acl in present if acl not in listing.acls]
        return missing + [f"the removal of {acl}" for acl in absent if acl in listing.acls]

    if present or absent:
        confirm(cluster, "the ACL changes", unseen)
