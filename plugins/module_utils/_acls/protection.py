"""The ACLs that make up a topic's protection."""

from __future__ import annotations

from collections.abc import Collection

from .._model.acls import Acl
from .._model.authorizer import CLUSTER, WHOLE_CLUSTER, Actor, Authorizer, Pattern

CLUSTER_DELETE_DENIAL = WHOLE_CLUSTER.rule("deny", "delete")


def protecting(acls: Collection[Acl]) -> frozenset[Acl]:
    """Each Deny Delete for everyone on topics, with the denials that back it up."""
    marks = {acl for acl in acls if acl.is_protection}
    backing = {Pattern.of(acl).rule("deny", "alter_configs") for acl in marks}
    return frozenset(marks | (backing | {CLUSTER_DELETE_DENIAL}).intersection(acls)) if marks else frozenset()


def cluster_deleters(model: Authorizer) -> list[Actor]:
    """Those for whom DeleteTopics never looks at the topic's own ACLs."""
    return [actor for actor in model.actors(CLUSTER) if model.allows(actor, "delete", CLUSTER)]
