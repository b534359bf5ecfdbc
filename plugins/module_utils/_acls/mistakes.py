"""Bindings that Kafka would store and never match. Those that exist already can still be kept or removed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from ipaddress import ip_address

from .._model.acls import CLUSTER_NAME, WILDCARD, Acl
from .._model.authorizer import OPERATIONS_ON, Pattern
from .._options.names import topic_name_problems

_LONGEST_FIELD = 32_767


def mistakes_in(acl: Acl) -> Iterator[str]:
    if max(len(field.encode(errors="replace")) for field in acl) > _LONGEST_FIELD:
        yield f"Kafka takes no principal or resource_name longer than {_LONGEST_FIELD:,} bytes"
        return
    yield from _in_principal(acl.principal)
    yield from _in_host(acl.host)
    yield from _in_pattern(Pattern.of(acl))
    if acl.operation not in ("all", *OPERATIONS_ON[acl.resource_type]):
        valid = ", ".join(OPERATIONS_ON[acl.resource_type])
        yield f"operations: {acl.operation} means nothing on a {acl.resource_type}. Use all, {valid}"


def _in_principal(principal: str) -> Iterator[str]:
    kind, colon, name = principal.partition(":")
    if not (kind and colon and name) or not re.fullmatch(r"[\w.-]+", kind):
        yield f"principal: {principal!r} lacks its type or its name. Write it like User:alice, or User:* for everyone"
    elif kind != "User" and kind.lower() == "user":
        yield f"principal: {principal!r} would match nobody, as letter case counts. Write User:{name}"
    elif name != name.strip():
        yield f"principal: {principal!r} would match nobody, as spaces count. Write {kind}:{name.strip()}"


def _in_host(host: str) -> Iterator[str]:
    if host == WILDCARD:
        return
    try:
        address = ip_address(host)
    except ValueError:
        yield f"host: Kafka matches one IP address or *, so {host!r} would match no client"
        return
    java = ":".join(f"{int(part, 16):x}" for part in address.exploded.split(":")) if address.version == 6 else host
    if host != java:
        yield f"host: Kafka compares addresses as text, so write {host} as {java}"


def _in_pattern(pattern: Pattern) -> Iterator[str]:
    name = pattern.resource_name
    if pattern.resource_type == "cluster":
        if name != CLUSTER_NAME:
            yield f"resource_name: the cluster is always called {CLUSTER_NAME}. Leave the name out"
    elif name.endswith("*") and (name != WILDCARD or pattern.pattern_type == "prefixed"):
        yield (
            f"resource_name: ACLs know no globs, so {name!r} would match only itself. "
            "Use pattern_type: prefixed without the *, or a literal * for every name"
        )
    elif pattern.resource_type == "topic" and name.strip(".") not in ("", WILDCARD) and topic_name_problems([name], ""):
        yield f"resource_name: {name[:260]!r} can match no topic. Give several names as a YAML list"


def doubts_about(principal: str) -> Iterator[str]:
    """Such a name is legal, and some authorizers read patterns, so this is no error."""
    name = principal.partition(":")[2]
    if re.search(r"[,;\s]\s*(User|Group):", name):
        yield f"The principal {principal} is taken as one name, which matches nobody. Give several as a YAML list"
    elif "*" in name and name != WILDCARD:
        yield f"The principal {principal} is taken as a plain name, which matches nobody: ACLs know no globs"
