"""Who can destroy a topic's records, and by which route."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

from .._model.acls import ANYONE, WILDCARD, Acl
from .._model.authorizer import CLUSTER, AclTarget, Actor, Authorizer
from .._model.configs import Configs, list_items, overrides
from .._plan.config_classes import POLICY, SIZE, TIME


class Holder(NamedTuple):
    actor: Actor
    through: tuple[Acl, ...]
    """The Allows that give the right. None on an open cluster, where the resource has no ACL."""
    excepted: tuple[Actor, ...]
    """Those whom `actor` would take in, but for a Deny."""


class Route(NamedTuple):
    name: str
    holder: Holder
    certain: bool
    """False where it rests on a setting that the caller could not read."""


class Exposure:
    def __init__(self, acls: Collection[Acl], *, is_open: bool | None, deletion: bool | None, authorizer: bool) -> None:
        """`deletion` is delete.topic.enable. What is not known is taken at its worst."""
        self._model = Authorizer(acls, is_open=is_open is not False)
        self._openness_known = is_open is not None
        self._deletion = deletion
        self._authorizer = authorizer
        self._on_cluster = {each: self._holders(each, CLUSTER) for each in ("delete", "alter_configs", "alter")}

    def protections(self, topic: str) -> list[Acl]:
        return [acl for acl in self._model.covering(AclTarget("topic", topic)) if acl.is_protection]

    def is_protected(self, topic: str) -> bool:
        """Whether the broker refuses DeleteTopics and DeleteRecords to all but super users."""
        passable = self._deletion is not False and self._on_cluster["delete"]
        return not passable and any(acl.host == WILDCARD for acl in self.protections(topic))

    def routes(self, topic: str, configs: Configs | None) -> list[Route]:
        """`configs` is None where the caller may not read them."""
        target = AclTarget("topic", topic)
        deleters = self._holders("delete", target)
        candidates = (
            ("delete_topic", deleters, self._deletion),
            ("delete_records", deleters, _takes_delete_records(configs)),
            ("alter_configs", self._holders("alter_configs", target), True),
            ("cluster_delete", self._on_cluster["delete"], self._deletion),
            ("cluster_defaults", self._on_cluster["alter_configs"], _follows_cluster_defaults(configs)),
            ("alter_acls", self._on_cluster["alter"], self._authorizer),
        )
        return [
            Route(name, holder, works is not None and bool(holder.through or self._openness_known))
            for name, holders, works in candidates
            if works is not False
            for holder in holders
        ]

    def _holders(self, operation: str, target: AclTarget) -> list[Holder]:
        """An actor is left out where a wider one holds the right through the same ACLs."""
        model = self._model
        actors = model.actors(target)
        allowed = {
            actor: tuple(model.grants(actor, operation, target))
            for actor in actors
            if model.allows(actor, operation, target)
        }
        denied = [actor for actor in actors if actor not in allowed]
        return [
            Holder(actor, through, _widest([other for other in denied if actor in _wider(other)]))
            for actor, through in allowed.items()
            if all(allowed.get(wider) != through for wider in _wider(actor))
        ]


def _wider(actor: Actor) -> Iterator[Actor]:
    yield from {Actor(actor.principal, WILDCARD), Actor(ANYONE, actor.host), Actor()} - {actor}


def _widest(actors: list[Actor]) -> tuple[Actor, ...]:
    return tuple(actor for actor in actors if not any(wider in actors for wider in _wider(actor)))


def _takes_delete_records(configs: Configs | None) -> bool | None:
    return None if configs is None else set(list_items(configs[POLICY].value or "")) != {"compact"}


def _follows_cluster_defaults(configs: Configs | None) -> bool | None:
    if configs is None:
        return None
    own = overrides(configs)
    return POLICY not in own or ("delete" in list_items(own[POLICY]) and not {TIME, SIZE} <= own.keys())
