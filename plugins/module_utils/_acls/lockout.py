"""The lockout guard: who would lose access that the task does not mean to take."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from .._model.acls import ANYONE, Acl
from .._model.authorizer import CLUSTER, STRANGER, Authorizer, Pattern
from .._plan.plan import Refusal
from .access import OPEN_SETTING, WHY_OPENNESS_IS_UNKNOWN, CallerAccess
from .changes import AclChange, AddAcl, acls_after

# What clients, and brokers that are not super users, cannot work without.
_DAILY_USE = {
    "topic": ("read", "write"),
    "group": ("read",),
    "transactional_id": ("write",),
    "cluster": ("describe", "cluster_action"),
}


def guard_lockout(changes: Sequence[AclChange], acls: frozenset[Acl], access: CallerAccess) -> list[AclChange]:
    """The changes, with the refusals and warnings that they earn together."""
    outlook = _Outlook(changes, acls, access)
    judged: set[Pattern] = set()
    guarded = []
    for change in changes:
        pattern = Pattern.of(change.acl)
        reasons = list(outlook.denies_the_caller(change))
        notes: list[str] = []
        if pattern not in judged:
            judged.add(pattern)
            reasons += [*outlook.disarms_the_caller(pattern), *outlook.shuts_out_everyone(pattern)]
            notes += outlook.opens_to_everyone(pattern)
        topic = pattern.resource_name if pattern.resource_type == "topic" and pattern.is_single else None
        refusals = (*change.refused, *(Refusal("lockout", topic, reason) for reason in reasons))
        guarded.append(replace(change, refused=refusals, notes=(*change.notes, *notes)))
    return guarded


class _Outlook:
    def __init__(self, changes: Sequence[AclChange], acls: frozenset[Acl], access: CallerAccess) -> None:
        self._access = access
        self._changed = {change.acl for change in changes}
        after = acls_after(acls, changes)
        self._models = {
            is_open: (Authorizer(acls, is_open=is_open), Authorizer(after, is_open=is_open))
            for is_open in {case.is_open for case in access.cases}
        }

    def disarms_the_caller(self, pattern: Pattern) -> Iterator[str]:
        if pattern.covers(CLUSTER):
            for operation in ("alter", "describe"):
                if who := self._caller_losing(operation, pattern):
                    yield f"{who} would lose {operation} on the cluster, and could not undo that"
                    return

    def denies_the_caller(self, change: AclChange) -> Iterator[str]:
        acl = change.acl
        hiding = isinstance(change, AddAcl) and acl.permission == "deny" and acl.operation in ("all", "describe")
        if hiding and acl.resource_type != "cluster" and (who := self._caller_losing("describe", Pattern.of(acl))):
            yield f'"{acl}" would shut out {who}'

    def _caller_losing(self, operation: str, pattern: Pattern) -> str | None:
        target = pattern.example
        for is_open, actor in self._access.cases:
            if actor is None:
                continue
            before, after = self._models[is_open]
            # A caller that no ACL names so far may be one that a new ACL names.
            principal = self._access.principal or (None if actor.principal == ANYONE else actor.principal)
            for each in {actor, *after.actors(target, principal=principal)}:
                plausible = before.rights(each, CLUSTER) == before.rights(actor, CLUSTER)
                if plausible and before.allows(each, operation, target) and not after.allows(each, operation, target):
                    known = self._access.principal
                    return f"the caller ({known})" if known else f"{each.principal}, who may be the caller,"
        return None

    def shuts_out_everyone(self, pattern: Pattern) -> Iterator[str]:
        if not self._access.may_be_open:
            return
        before, after = self._models[True]
        meant = {
            operation
            for operation in _DAILY_USE.get(pattern.resource_type, ())
            if not self._changed.isdisjoint(pattern.rule(permission, operation) for permission in ("allow", "deny"))
        }
        lost = [
            operation
            for operation in _DAILY_USE.get(pattern.resource_type, ())
            if operation not in meant
            and before.allows(STRANGER, operation, pattern.example)
            and not after.allows(STRANGER, operation, pattern.example)
        ]
        if lost:
            loss = f"everyone whom no ACL allows would lose {' and '.join(lost)} on {pattern}"
            if self._access.is_open:
                yield f"this cluster has {OPEN_SETTING}=true, so {loss}. Allow that for User:* too"
            else:
                yield f"if this cluster is open, {loss}. {WHY_OPENNESS_IS_UNKNOWN}"

    def opens_to_everyone(self, pattern: Pattern) -> Iterator[str]:
        if self._access.may_be_open:
            before, after = self._models[True]
            target = pattern.example
            daily = _DAILY_USE.get(pattern.resource_type, ())
            if not after.covering(target) and not all(before.allows(STRANGER, each, target) for each in daily):
                yield f"No ACL is left on {pattern}, which opens it to everyone where {OPEN_SETTING} is true"
