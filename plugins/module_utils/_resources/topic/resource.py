"""kafka_topic on the road."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ..._cluster.topics import BROKER_DEFAULT, NewTopic, select_topics
from ..._model.errors import raise_all
from ..._model.plan import Change, Plan
from ..._model.retention import Logs
from ..._model.topics import Topic
from ..._road.resource import Resource
from ..._road.session import Session
from . import configuring, creation
from .configuring import Configure, Survey
from .creation import AddPartitions, CreateTopic
from .wanted import Wanted, WantedTopic, parse_wanted


class TopicState(NamedTuple):
    kept: Mapping[str, Topic]
    survey: Survey = Survey()
    doomed: tuple[Topic, ...] = ()
    doomed_logs: Logs = Logs()


def plan_topics(wanted: Wanted, state: TopicState) -> Plan:
    changes: list[Change] = []
    problems = []
    for name, topic in wanted.topics.items():
        existing = state.kept.get(name)
        if topic.present and existing is None:
            changes.append(CreateTopic(name, None, _new_topic(topic)))
        elif existing is not None and topic.partitions is not None:
            count = len(existing.partitions)
            if topic.partitions > count:
                changes.append(AddPartitions(name, existing.id, count, topic.partitions))
            elif topic.partitions < count:
                problems.append(
                    f"{name} has {count} partitions and Kafka cannot remove any, so {topic.partitions} is not possible. "
                    f"Ask for {count} or more, or create another topic"
                )
    raise_all(problems)
    changes += configuring.plan_configs(state.survey, wanted.topics)
    if state.doomed:
        from .deletion import plan_deletions

        changes += plan_deletions(state.doomed, state.doomed_logs, wanted.topics)
    return Plan(
        changes,
        configuring.unknown_removals(state.survey),
        scope=wanted.sweep._replace(names=tuple(wanted.topics)),
        topic_allow={name: topic.allow for name, topic in wanted.topics.items() if topic.allow},
    )


def _new_topic(topic: WantedTopic) -> NewTopic:
    config = {key: value for key, value in topic.config.items() if value is not None}
    return NewTopic(topic.name, topic.partitions or BROKER_DEFAULT, topic.replication_factor or BROKER_DEFAULT, config)


class TopicResource(Resource[TopicState]):
    """The code that deletes is imported only by the tasks that delete."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._wanted = parse_wanted(session.params)
        self._written_to: list[str] = []

    def read(self) -> TopicState:
        listed, sweep = self._wanted
        deleting = bool(sweep.patterns) or not all(topic.present for topic in listed.values())
        cluster = self.session.cluster
        found = select_topics(
            cluster, sweep._replace(names=tuple(listed), exclude=()), must_exist=False, rights=deleting
        )
        kept = {name: topic for name, topic in found.items() if name in listed and listed[name].present}
        doomed = tuple(
            topic
            for name, topic in found.items()
            if name not in kept and (name in listed or sweep.matches_pattern(name))
        )
        survey = configuring.survey_configs(
            self.session,
            {name: topic for name, topic in kept.items() if listed[name].config or listed[name].purge_config},
            {name: listed[name].config for name in kept},
            {name for name in kept if listed[name].purge_config},
        )
        if not doomed:
            return TopicState(kept, survey)
        from .deletion import read_doomed

        return TopicState(kept, survey, doomed, read_doomed(self.session, doomed))

    def plan(self, state: TopicState) -> Plan:
        return plan_topics(self._wanted, state)

    def preflight(self, plan: Plan) -> None:
        creation.preflight_creations(self.session, plan.of(CreateTopic))
        creation.preflight_growth(self.session, plan.of(AddPartitions))
        configuring.preflight_configs(self.session, plan.of(Configure))
        if _subjects(plan, "delete"):
            from .deletion import DeleteTopic, preflight_deletions

            preflight_deletions(self.session, plan.of(DeleteTopic))

    def apply(self, plan: Plan) -> None:
        # Deletions go first, to follow their backup as closely as can be.
        if _subjects(plan, "delete"):
            from .deletion import DeleteTopic, apply_deletions

            self._written_to = apply_deletions(self.session, plan.of(DeleteTopic))
        creation.apply_creations(self.session, plan.of(CreateTopic))
        creation.apply_growth(self.session, plan.of(AddPartitions))
        configuring.apply_configs(self.session, plan.of(Configure))

    def confirm(self, plan: Plan) -> None:
        creation.confirm_shapes(self.session, plan.of(CreateTopic), plan.of(AddPartitions))
        configuring.confirm_configs(self.session, plan.of(Configure))
        if _subjects(plan, "delete"):
            from .deletion import DeleteTopic, confirm_deletions

            confirm_deletions(self.session, plan.of(DeleteTopic), self._written_to)

    def report(self, state: TopicState, plan: Plan) -> Mapping[str, object]:
        created, deleted = _subjects(plan, "create"), _subjects(plan, "delete")
        updated = sorted({change.subject for change in plan.changes} - {*created, *deleted})
        return {"created": created, "updated": updated, "deleted": deleted}


def _subjects(plan: Plan, action: str) -> list[str]:
    return [change.subject for change in plan.changes if change.action == action]
