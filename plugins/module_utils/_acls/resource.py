"""kafka_acl: its read, plan, validation and apply."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from .._engine.resource import Resource
from .._engine.session import Session
from .._errors import raise_all
from .._model.acls import Acl
from .._model.authorizer import Pattern
from .._options.params import Params
from .._plan.plan import Plan, Refusal
from .._plan.saved_plan import ApprovedPlan
from .access import CallerAccess
from .changes import AclChange, RemoveAcl, acl_changes, apply_acls, confirm_acl_changes, report_acls, validate_acls
from .lockout import guard_lockout
from .mistakes import doubts_about, mistakes_in
from .options import AclOptions, parse_wanted
from .protection import protecting
from .read_access import parse_open_cluster, read_access


class AclState(NamedTuple):
    acls: frozenset[Acl]
    access: CallerAccess = CallerAccess()


def differences(wanted: AclOptions, acls: frozenset[Acl]) -> list[AclChange]:
    unlisted = {acl for acl in acls - wanted.present if wanted.claims(acl)}
    return acl_changes(wanted.present - acls, (wanted.absent & acls) | (unlisted - protecting(acls)))


def plan_acls(wanted: AclOptions, state: AclState, approved: ApprovedPlan | None = None) -> Plan:
    raise_all(mistake for acl in sorted(wanted.present - state.acls) for mistake in mistakes_in(acl))
    protection = protecting(state.acls)
    changes = [
        replace(change, refused=(_unprotecting(change.acl),))
        if isinstance(change, RemoveAcl) and change.acl in protection
        else change
        for change in differences(wanted, state.acls)
    ]
    principals = sorted({acl.principal for acl in wanted.present})
    return Plan(guarded(changes, state, approved), [doubt for each in principals for doubt in doubts_about(each)])


def guarded(changes: Sequence[AclChange], state: AclState, approved: ApprovedPlan | None) -> list[AclChange]:
    """Judges only what an approved plan leaves: half of a harmless change may be a lockout."""
    if not changes:
        return []

    agreed = {(entry.get("action"), str(entry.get("acl"))) for entry in approved.entries} if approved else None
    left_out = [change for change in changes if agreed is not None and (change.action, change.subject) not in agreed]
    kept = [change for change in changes if agreed is None or (change.action, change.subject) in agreed]
    return [*guard_lockout(kept, state.acls, state.access), *left_out]


def _unprotecting(acl: Acl) -> Refusal:
    topic = acl.resource_name if acl.resource_type == "topic" and Pattern.of(acl).is_single else None
    lift = "Lift it with the protect role and protect_state: absent"
    return Refusal("protected", topic, f'the ACL "{acl}" protects topics. {lift}')


class AclResource(Resource[AclState]):
    def __init__(self, session: Session, params: Params) -> None:
        super().__init__(session)
        self._declared_open = parse_open_cluster(params, session.environ)
        self._wanted = parse_wanted(params)

    def read(self) -> AclState:
        acls = self.session.acls.required()
        if not differences(self._wanted, acls):
            return AclState(acls)

        return AclState(acls, read_access(self.session, self._declared_open))

    def plan(self, state: AclState) -> Plan:
        return plan_acls(self._wanted, state, self.session.approved)

    def validate(self, plan: Plan) -> None:
        validate_acls(self.session, plan)

    def apply(self, plan: Plan) -> None:
        apply_acls(self.session, plan)

    def confirm(self, plan: Plan) -> None:
        confirm_acl_changes(self.session, plan)

    def report(self, state: AclState, plan: Plan) -> Mapping[str, object]:
        return report_acls(plan)
