"""ACLs through confluent-kafka, in force on every broker by the time a call returns."""

from __future__ import annotations

from typing import NamedTuple

from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from tests.localkafka import wire

from .waiting import eventually

RESOURCE_TYPES = {
    "topic": ResourceType.TOPIC,
    "group": ResourceType.GROUP,
    "cluster": ResourceType.BROKER,
    "transactional_id": ResourceType.TRANSACTIONAL_ID,
}
RESOURCE_NAMES = {kind: name for name, kind in RESOURCE_TYPES.items()}


class Acl(NamedTuple):
    """One binding, in the modules' lower-case words."""

    principal: str
    operation: str
    name: str
    resource_type: str = "topic"
    pattern_type: str = "literal"
    permission: str = "allow"
    host: str = "*"

    def fields(self):
        return (
            RESOURCE_TYPES[self.resource_type],
            self.name,
            ResourcePatternType[self.pattern_type.upper()],
            self.principal,
            self.host,
            AclOperation[self.operation.upper()],
            AclPermissionType[self.permission.upper()],
        )


class Acls:
    """The ACL half of `Client`."""

    def acls(self, name=None, *, principal=None):
        """The bindings on exactly this resource name, or of this principal, or all."""
        everything = AclBindingFilter(
            ResourceType.ANY, name, ResourcePatternType.ANY, principal, None, AclOperation.ANY, AclPermissionType.ANY
        )
        return {
            Acl(
                each.principal,
                each.operation.name.lower(),
                each.name,
                RESOURCE_NAMES[each.restype],
                each.resource_pattern_type.name.lower(),
                each.permission_type.name.lower(),
                each.host,
            )
            for each in self.admin.describe_acls(everything).result(60)
            if each.restype in RESOURCE_NAMES
        }

    def add_acls(self, *acls):
        self._added_acls.extend(acls)
        futures = self.admin.create_acls([AclBinding(*acl.fields()) for acl in set(acls)])
        self._settle(futures, acls, present=True)

    def remove_acls(self, *acls):
        if acls:
            futures = self.admin.delete_acls([AclBindingFilter(*acl.fields()) for acl in set(acls)])
            self._settle(futures, acls, present=False)

    def _settle(self, futures, acls, present):
        for future in futures.values():
            future.result(60)
        questions = [[getattr(field, "value", field) for field in acl.fields()] for acl in acls]
        addresses = self.cluster.live_addresses()
        eventually(lambda: all(wire.has_acl(at, *question) == present for at in addresses for question in questions))
