"""kafka_retention: its read, plan, validation and apply."""

from __future__ import annotations

from collections.abc import Mapping

from .._api.topics import select_topics
from .._engine.resource import Resource
from .._engine.revert import validate_borrowing
from .._engine.session import Session
from .._model.configs import list_items, overrides
from .._model.topics import Topic
from .._options.params import Params
from .._plan.config_classes import LOSING_KEYS, POLICY, SIZE, TIME, in_human_units
from .._plan.plan import Plan
from .._topics import configs
from .._topics.configs import ConfigState, Configure
from .._units import whole_number
from .options import parse_retention
from .temporary import ExpireOnce, expire_once, plan_temporary


class RetentionResource(Resource[ConfigState]):
    def __init__(self, session: Session, params: Params) -> None:
        super().__init__(session)
        self._options = parse_retention(params)
        self._topics: Mapping[str, Topic] = {}

    def read(self) -> ConfigState:
        options = self._options
        self._topics = select_topics(self.session.cluster, options.selection, rights=options.temporary)
        edits = dict.fromkeys(self._topics, options.edits)
        return configs.read_config_state(self.session, self._topics, edits, also_read=LOSING_KEYS)

    def plan(self, state: ConfigState) -> Plan:
        selection = self._options.selection
        if self._options.temporary:
            return Plan(*plan_temporary(state, set(selection.names)), scope=selection)
        return Plan(configs.plan_configs(state, set(selection.names)), scope=selection)

    def validate(self, plan: Plan) -> None:
        configs.validate_configs(self.session, plan.of(Configure))
        validate_borrowing(self.session, [(change, change.lowered) for change in plan.of(ExpireOnce)])

    def apply(self, plan: Plan) -> None:
        if self._options.temporary:
            expire_once(self.session, plan.of(ExpireOnce), self._topics, self._options.wait_ms)
        else:
            configs.apply_configs(self.session, plan.of(Configure))

    def confirm(self, plan: Plan) -> None:
        configs.confirm_configs(self.session, plan.of(Configure))

    def report(self, state: ConfigState, plan: Plan) -> Mapping[str, object]:
        edits = {change.topic: change.edits for change in plan.of(Configure)}
        sizes = [loss.size for loss in plan.losses]
        return {
            "records_expiring": plan.records_lost,
            "bytes_expiring": None if None in sizes else sum(filter(None, sizes)),
            "retention": [_in_force(state, name, edits.get(name, {})) for name in state.topics],
        }


def _in_force(state: ConfigState, name: str, edits: Mapping[str, str | None]) -> dict[str, object]:
    """A topic's retention once the task is done."""
    values = state.values_after(name, edits)
    own = {**overrides(state.configs[name]), **edits}

    def source(key: str) -> str:
        if own.get(key) is not None:
            return "topic"
        return state.inherited[key].origin if key in state.inherited else "broker"

    policy = values.get(POLICY)
    return {
        "topic": name,
        "time": in_human_units(TIME, values.get(TIME)),
        "time_ms": whole_number(values.get(TIME)),
        "time_source": source(TIME),
        "size": in_human_units(SIZE, values.get(SIZE)),
        "size_bytes": whole_number(values.get(SIZE)),
        "size_source": source(SIZE),
        "cleanup_policy": None if policy is None else list_items(policy),
        "cleanup_policy_source": source(POLICY),
    }
