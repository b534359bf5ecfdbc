"""ACL bindings, under the lower-case names that playbooks use."""

from __future__ import annotations

from typing import NamedTuple

ANYONE = "User:*"
WILDCARD = "*"
CLUSTER_NAME = "kafka-cluster"

RESOURCE_TYPES = {"topic": 2, "group": 3, "cluster": 4, "transactional_id": 5, "delegation_token": 6, "user": 7}
PATTERN_TYPES = {"literal": 3, "prefixed": 4}
PERMISSIONS = {"deny": 2, "allow": 3}
OPERATIONS = {
    "all": 2,
    "read": 3,
    "write": 4,
    "create": 5,
    "delete": 6,
    "alter": 7,
    "describe": 8,
    "cluster_action": 9,
    "describe_configs": 10,
    "alter_configs": 11,
    "idempotent_write": 12,
    "create_tokens": 13,
    "describe_tokens": 14,
    "two_phase_commit": 15,
}


class Acl(NamedTuple):
    resource_type: str
    resource_name: str
    pattern_type: str
    principal: str
    host: str
    operation: str
    permission: str

    def as_result(self) -> dict[str, str]:
        return {
            "resource_type": self.resource_type,
            "resource_name": self.resource_name,
            "pattern_type": self.pattern_type,
            "principal": self.principal,
            "host": self.host,
            "operation": self.operation,
            "permission": self.permission,
        }

    def covers(self, resource_type: str, name: str) -> bool:
        if self.resource_type != resource_type:
            return False
        if self.pattern_type == "prefixed":
            return name.startswith(self.resource_name)
        return self.resource_name in (name, WILDCARD)

    @property
    def is_protection(self) -> bool:
        """Whether this is the rule that marks topics as protected."""
        return (
            self.resource_type == "topic"
            and self.permission == "deny"
            and self.principal == ANYONE
            and self.operation in ("delete", "all")
        )

    def __str__(self) -> str:
        host = "" if self.host == WILDCARD else f" from {self.host}"
        prefix = "prefix " if self.pattern_type == "prefixed" else ""
        resource = f"{self.resource_type} {prefix}{self.resource_name}"
        return f"{self.permission} {self.operation} for {self.principal}{host} on {resource}"


def operations_in(bits: int) -> frozenset[str] | None:
    """Read a reply's authorized operations. None when the broker did not say."""
    if bits < 0:
        return None
    return frozenset(name for name, code in OPERATIONS.items() if bits >> code & 1)
