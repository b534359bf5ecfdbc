"""Kafka's authorizer as a pure function. Super users bypass it, and are not its concern."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address, ip_network
from typing import NamedTuple

from .acls import ANYONE, CLUSTER_NAME, WILDCARD, Acl

OPERATIONS_ON = {
    "topic": ("read", "write", "create", "delete", "alter", "describe", "describe_configs", "alter_configs"),
    "group": ("read", "delete", "describe", "describe_configs", "alter_configs"),
    "cluster": (
        *("create", "delete", "alter", "describe", "cluster_action"),
        *("describe_configs", "alter_configs", "idempotent_write"),
    ),
    "transactional_id": ("write", "describe", "two_phase_commit"),
    "delegation_token": ("describe",),
    "user": ("create_tokens", "describe_tokens"),
}
# Only an Allow implies: a Deny of read leaves describe alone.
_IMPLIED_BY = {"describe": ("read", "write", "delete", "alter"), "describe_configs": ("alter_configs",)}
_UNUSED_ENDING = "\0"


class AclTarget(NamedTuple):
    """One resource."""

    type: str
    name: str


CLUSTER = AclTarget("cluster", CLUSTER_NAME)


class Actor(NamedTuple):
    """A client. `User:*` stands for any principal that no ACL names, and `*` for any such host."""

    principal: str = ANYONE
    host: str = WILDCARD


STRANGER = Actor()


class Pattern(NamedTuple):
    """What an ACL is attached to: its first three fields."""

    resource_type: str
    resource_name: str
    pattern_type: str = "literal"

    @classmethod
    def of(cls, acl: Acl) -> Pattern:
        return cls(acl.resource_type, acl.resource_name, acl.pattern_type)

    def rule(self, permission: str, operation: str) -> Acl:
        """The ACL on this pattern for everyone, from anywhere."""
        return Acl(*self, ANYONE, WILDCARD, operation, permission)

    def covers(self, target: AclTarget) -> bool:
        return self.rule("allow", "all").covers(*target)

    @property
    def is_single(self) -> bool:
        return self.pattern_type == "literal" and self.resource_name != WILDCARD

    @property
    def example(self) -> AclTarget:
        """A resource that it covers, and that no narrower pattern does."""
        if self.is_single:
            return AclTarget(self.resource_type, self.resource_name)
        stem = self.resource_name if self.pattern_type == "prefixed" else ""
        return AclTarget(self.resource_type, stem + _UNUSED_ENDING)

    def __str__(self) -> str:
        if self.resource_type == "cluster":
            return "the cluster"
        return f"{self.resource_type} {'prefix ' if self.pattern_type == 'prefixed' else ''}{self.resource_name}"


WHOLE_CLUSTER = Pattern(*CLUSTER)


class Authorizer:
    def __init__(self, acls: Iterable[Acl], *, is_open: bool) -> None:
        """`is_open` is allow.everyone.if.no.acl.found."""
        self.is_open = is_open
        self._by_pattern: defaultdict[Pattern, list[Acl]] = defaultdict(list)
        for acl in sorted(acls):
            self._by_pattern[Pattern.of(acl)].append(acl)
        self._prefix_lengths = sorted({len(name) for _type, name, kind in self._by_pattern if kind == "prefixed"})

    def covering(self, target: AclTarget) -> list[Acl]:
        patterns = [Pattern(target.type, name) for name in dict.fromkeys((target.name, WILDCARD))]
        patterns += [
            Pattern(target.type, target.name[:length], "prefixed")
            for length in self._prefix_lengths
            if length <= len(target.name)
        ]
        return [acl for pattern in patterns for acl in self._by_pattern.get(pattern, ())]

    def grants(self, actor: Actor, operation: str, target: AclTarget) -> list[Acl]:
        """The Allows that apply, whether or not a Deny overrules them."""
        return self._matching(actor, "allow", ("all", operation, *_IMPLIED_BY.get(operation, ())), target)

    def denials(self, actor: Actor, operation: str, target: AclTarget) -> list[Acl]:
        return self._matching(actor, "deny", ("all", operation), target)

    def allows(self, actor: Actor, operation: str, target: AclTarget) -> bool:
        if not self.covering(target):
            return self.is_open
        return bool(self.grants(actor, operation, target)) and not self.denials(actor, operation, target)

    def rights(self, actor: Actor, target: AclTarget) -> frozenset[str]:
        return frozenset(each for each in OPERATIONS_ON.get(target.type, ()) if self.allows(actor, each, target))

    def actors(self, *targets: AclTarget, principal: str | None = None) -> list[Actor]:
        """One of every kind of client that the ACLs on these resources tell apart; or only that principal's."""
        hosts: defaultdict[str, set[str]] = defaultdict(set, {ANYONE: {WILDCARD}})
        for acl in (acl for target in targets for acl in self.covering(target)):
            hosts[acl.principal].add(acl.host)
        principals = sorted(hosts) if principal is None else [principal]
        return [Actor(name, host) for name in principals for host in sorted(hosts[name] | hosts[ANYONE])]

    def within(self, pattern: Pattern) -> list[Pattern]:
        """The pattern, and the narrower ones that have ACLs. Their examples stand for all that it covers."""
        if pattern.is_single:
            return [pattern]
        return [pattern, *(other for other in self._by_pattern if other != pattern and pattern.covers(other.example))]

    def _matching(self, actor: Actor, permission: str, operations: tuple[str, ...], target: AclTarget) -> list[Acl]:
        return [
            acl
            for acl in self.covering(target)
            if acl.permission == permission
            and acl.operation in operations
            and acl.principal in (ANYONE, actor.principal)
            and _host_matches(acl.host, actor.host)
        ]


def _host_matches(rule: str, host: str) -> bool:
    if rule in (WILDCARD, host):
        return True
    with suppress(ValueError):
        return "/" in rule and ip_address(host) in ip_network(rule, strict=False)
    return False
