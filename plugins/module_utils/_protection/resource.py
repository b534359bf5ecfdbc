"""kafka_protection: its read, plan, validation and apply."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .._acls.access import CallerAccess
from .._acls.caller import PROBE_ACL, acls_bind_the_caller
from .._acls.changes import AddAcl, RemoveAcl, acls_after, apply_acls, confirm_acl_changes, report_acls, validate_acls
from .._acls.protection import cluster_deleters
from .._acls.read_access import parse_open_cluster, read_access
from .._acls.resource import AclState, guarded
from .._api.configs import read_broker_settings
from .._api.topics import list_topics
from .._engine.resource import Resource
from .._engine.session import Session
from .._errors import ClusterError, InputError, listed, raise_all
from .._model.acls import ANYONE, Acl
from .._model.authorizer import STRANGER, Authorizer, Pattern
from .._model.configs import overrides
from .._model.topics import Topic
from .._options.names import texts, topic_name_problems, topic_names
from .._options.params import Params
from .._plan.config_classes import LOSING_KEYS, POLICY, SIZE, TIME
from .._plan.plan import Change, Plan
from .._protocol.codes import missing_right
from .._topics import configs
from .._topics.configs import ConfigState, Configure
from . import binding
from .plan import HOW_TO_DECLARE_OPENNESS, ProtectionOptions, plan_lifting, plan_protection

_ASSUMPTION = (
    "The plan takes this cluster to be open. A real run first proves that with a temporary ACL, and stops if it "
    "cannot, as for a super user. Set open_cluster to spare it that"
)


class ProtectionState(NamedTuple):
    acls: frozenset[Acl]
    access: CallerAccess
    topics: Mapping[str, Topic] = {}
    pins: ConfigState = ConfigState()
    deletion_enabled: bool = True


def parse_wanted(params: Mapping[str, Any]) -> ProtectionOptions:
    names = topic_names(params["topics"], "topics")
    prefixes = texts(params["prefixes"], "prefixes")
    raise_all(
        f"prefixes: no topic name starts with {prefix!r}. Give the plain start of the names, without *"
        for prefix in prefixes
        if topic_name_problems([prefix], "prefixes")
    )
    if not names and not prefixes:
        raise InputError('No topic is chosen. Give topics or prefixes; an empty one never means "all"')
    patterns = (*(Pattern("topic", name) for name in names), *(Pattern("topic", each, "prefixed") for each in prefixes))
    return ProtectionOptions(patterns, params["state"] == "present", params["configs"], params["close_cluster_delete"])


class ProtectionResource(Resource[ProtectionState]):
    def __init__(self, session: Session, params: Params) -> None:
        super().__init__(session)
        self._declared_open = parse_open_cluster(params, session.environ)
        self._wanted = parse_wanted(params)

    def read(self) -> ProtectionState:
        state = ProtectionState(self.session.acls.required(), read_access(self.session, self._declared_open))
        if not self._wanted.present:
            return state
        topics = self._read_topics()
        deletion = (read_broker_settings(self.session.cluster, ["delete.topic.enable"]) or {}).get(
            "delete.topic.enable"
        )
        return state._replace(
            topics=topics,
            pins=self._read_pins(topics, state.acls) if self._wanted.configs else ConfigState(),
            deletion_enabled=deletion is None or not deletion.equals("false"),
        )

    def _read_topics(self) -> dict[str, Topic]:
        cluster, rights = self.session.cluster, self._wanted.configs
        names = [pattern.resource_name for pattern in self._wanted.patterns if pattern.is_single]
        prefixes = tuple(pattern.resource_name for pattern in self._wanted.patterns if not pattern.is_single)
        topics, hidden = list_topics(cluster, names, rights=rights)
        if absent := [name for name in names if name not in topics and name not in hidden]:
            raise InputError(
                f"No such topic on cluster {cluster.id}: {listed(absent)}. Check the name and the cluster. "
                "A prefix protects topics that do not exist yet"
            )
        if hidden and self._wanted.configs:
            raise ClusterError(
                f"Cannot pin the retention: {missing_right('describe', 'topic', listed(sorted(hidden)))}"
            )
        if hidden:
            self.session.warn(f"The caller may not see {listed(sorted(hidden))}, so the spelling was not checked")
        visible = list_topics(cluster, None, rights=rights).topics if prefixes else {}
        return {**topics, **{name: topic for name, topic in sorted(visible.items()) if name.startswith(prefixes)}}

    def _read_pins(self, topics: Mapping[str, Topic], acls: frozenset[Acl]) -> ConfigState:
        """Each topic takes as its own the retention that it has now, so no cluster default can cut it."""
        configs, borrowed_configs = self.session.read_configs(topics.values(), LOSING_KEYS)
        pins = {
            name: {key: configs[name][key].value for key in (POLICY, TIME, SIZE) if key not in overrides(configs[name])}
            for name in topics
        }
        model = Authorizer(acls, is_open=False)
        sealed = {
            name
            for name, topic in topics.items()
            if pins[name]
            and topic.lacks("alter_configs")
            and model.denials(STRANGER, "alter_configs", Pattern("topic", name).example)
        }
        if sealed:
            self.session.warn(
                f"The retention of {listed(sorted(sealed))} is not pinned, as AlterConfigs was already denied there. "
                "Run this as a super user, or lift the protection and add it again"
            )
        pinnable = {name: topic for name, topic in topics.items() if name not in sealed}
        return ConfigState(
            pinnable,
            pins,
            (),
            configs,
            borrowed_configs,
            journal_unreadable_reason=self.session.journal.unreadable_reason,
        )

    def plan(self, state: ProtectionState) -> Plan:
        if not self._wanted.present:
            return Plan(*plan_lifting(self._wanted, state.acls, state.access.is_open))
        assumed = state.access.hinges_on_the_caller
        acl_changes = plan_protection(self._wanted, state.acls, assumed or state.access.is_open, state.topics)
        if PROBE_ACL in state.acls:  # A killed run left it.
            acl_changes.append(RemoveAcl(PROBE_ACL))
        if self.session.approved:
            acl_changes = guarded(acl_changes, AclState(state.acls, state.access), self.session.approved)
        changes: list[Change] = [*configs.plan_configs(state.pins, state.topics), *acl_changes]
        return Plan(changes, [_ASSUMPTION] if assumed and _opens(Plan(changes)) else [])

    def validate(self, plan: Plan) -> None:
        validate_acls(self.session, plan)
        configs.validate_configs(self.session, plan.of(Configure))

    def apply(self, plan: Plan) -> None:
        if _ASSUMPTION in plan.warnings and _opens(plan) and not acls_bind_the_caller(self.session.cluster):
            raise InputError(f"Nothing was changed, since the caller is a super user. {HOW_TO_DECLARE_OPENNESS}")
        # The pins go first, since the denial of AlterConfigs binds the caller too.
        configs.apply_configs(self.session, plan.of(Configure))
        apply_acls(self.session, plan)

    def confirm(self, plan: Plan) -> None:
        configs.confirm_configs(self.session, plan.of(Configure))
        confirm_acl_changes(self.session, plan)

    def report(self, state: ProtectionState, plan: Plan) -> Mapping[str, object]:
        acls = acls_after(state.acls, plan.changes)
        holes = _holes(acls, state) if self._wanted.present else []
        if self._wanted.present:
            settings = read_broker_settings(self.session.cluster, binding.BROKER_KEYS) or {}
            self.session.warnings += binding.doubts({key: entry.value or "" for key, entry in settings.items()})
            holes = [*holes, *[binding.PASSED_BY_IAM] * self.session.settings.logs_in_with_iam]
        for hole in holes:
            self.session.warn(hole)
        denied = all(pattern.rule("deny", "delete") in acls for pattern in self._wanted.patterns)
        return {
            **report_acls(plan),
            "pinned": [change.topic for change in plan.of(Configure)],
            "protected": denied and not holes,
            "holes": holes,
        }


def _opens(plan: Plan) -> bool:
    return any(change.acl.permission == "allow" for change in plan.of(AddAcl))


def _holes(acls: frozenset[Acl], state: ProtectionState) -> Sequence[str]:
    deleters = cluster_deleters(Authorizer(acls, is_open=state.access.may_be_open))
    if not deleters or not state.deletion_enabled:
        return []
    principals = sorted({actor.principal for actor in deleters})
    who = "everyone" if ANYONE in principals else listed(principals)
    doubt = "" if cluster_deleters(Authorizer(acls, is_open=bool(state.access.is_open))) else "if the cluster is open, "
    return [
        f"Not protected yet: {doubt}{who} can still delete the topics, as Delete on the cluster passes a topic's Deny. "
        "Set close_cluster_delete: true (protect_close_cluster_delete in the protect role) to deny it"
    ]
