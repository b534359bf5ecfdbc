"""kafka_quota and kafka_quota_info."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..._api.quotas import Entity, QuotaEdits, Quotas, alter_quotas, confirm_quotas, read_quotas
from ..._engine.resource import Resource
from ..._engine.session import Session, require_accepted
from ..._options.params import Params
from ..._plan.plan import Change, Plan
from ..._protocol import codes
from ..._protocol.codes import ItemResult
from ..._units import show_size
from .options import BYTE_RATES, QuotaEntry, entity_of, is_in_scope, prune_scope, wanted_quotas

State = Mapping[Entity, Quotas]


@dataclass(frozen=True)
class SetQuotas(Change):
    action = "set"
    noun = "quota"
    entity: Entity
    old: Quotas
    edits: QuotaEdits

    @property
    def subject(self) -> str:
        return str(self.entity)

    @property
    def new(self) -> Quotas:
        return {key: value for key, value in {**self.old, **self.edits}.items() if value is not None}

    def before(self) -> Mapping[str, object]:
        return _shown(self.old)

    def after(self) -> Mapping[str, object]:
        return _shown(self.new)

    def terms(self) -> Mapping[str, Any]:
        # As text, since a plan's digest must survive tools that turn 1.0 into 1.
        old, new = ({key: str(value) for key, value in _plain(side).items()} for side in (self.old, self.new))
        return {"quotas": {key: [old.get(key), new.get(key)] for key in sorted(self.edits)}}


@dataclass(frozen=True)
class RemoveQuotas(SetQuotas):
    action = "remove"


class QuotaResource(Resource[State]):
    def __init__(self, session: Session, params: Params) -> None:
        super().__init__(session)
        self._wanted = wanted_quotas(params)
        self._prune = prune_scope(params, self._wanted)

    def read(self) -> State:
        return read_quotas(self.session.cluster)

    def plan(self, state: State) -> Plan:
        changes, listed = [], {each.entity for each in self._wanted}
        unlisted = sorted(
            (entity for entity in state if entity not in listed and is_in_scope(entity, self._prune)), key=str
        )
        for entity, quotas, purge in (*self._wanted, *(QuotaEntry(entity, {}, purge=True) for entity in unlisted)):
            old = state.get(entity, {})
            wanted = {**dict.fromkeys(old if purge else ()), **quotas}
            if edits := {key: value for key, value in wanted.items() if old.get(key) != value}:
                change = SetQuotas(entity, old, edits)
                changes.append(change if change.new else RemoveQuotas(entity, old, edits))
        return Plan(changes)

    def validate(self, plan: Plan) -> None:
        outcomes = alter_quotas(self.session.cluster, _edits(plan), validate_only=True)
        require_accepted(_by_entity(plan), outcomes, _why_not)

    def apply(self, plan: Plan) -> None:
        self.session.conclude(_by_entity(plan), alter_quotas(self.session.cluster, _edits(plan)), _why_not)

    def confirm(self, plan: Plan) -> None:
        confirm_quotas(self.session.cluster, _edits(plan))

    def report(self, state: State, plan: Plan) -> Mapping[str, object]:
        after = {**state, **{change.entity: change.new for change in plan.of(SetQuotas)}}
        return {"entries": [_entry(each.entity, after.get(each.entity, {})) for each in self._wanted]}


def describe_quotas(session: Session, params: Params) -> Mapping[str, object]:
    wanted = entity_of(params)
    quotas = read_quotas(session.cluster)
    chosen = [entity for entity in quotas if all(name in (None, own) for name, own in zip(wanted, entity, strict=True))]
    return {"entries": [_entry(entity, quotas[entity]) for entity in sorted(chosen, key=str)]}


def _by_entity(plan: Plan) -> dict[Entity, SetQuotas]:
    return {change.entity: change for change in plan.of(SetQuotas)}


def _edits(plan: Plan) -> dict[Entity, QuotaEdits]:
    return {change.entity: change.edits for change in plan.of(SetQuotas)}


def _why_not(change: SetQuotas, outcome: ItemResult[Any]) -> str:
    return codes.missing_right("alter_configs", "cluster") if outcome.code in codes.FORBIDDEN else outcome.explanation


def _entry(entity: Entity, quotas: Quotas) -> dict[str, object]:
    return {"user": entity.user, "client_id": entity.client_id, "ip": entity.ip, "quotas": _plain(quotas)}


def _plain(quotas: Quotas) -> dict[str, float]:
    return {key: int(value) if value.is_integer() else value for key, value in sorted(quotas.items())}


def _shown(quotas: Quotas) -> dict[str, str]:
    return {
        key: f"{value} ({show_size(int(value))}/s)" if key in BYTE_RATES else str(value)
        for key, value in _plain(quotas).items()
    }
