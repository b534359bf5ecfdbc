"""kafka_reassignment: its read, plan, validation and apply."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress

from .._api.controller import require_cluster_right
from .._api.log_dirs import read_disks, why_topics_may_be_hidden
from .._api.reassignments import read_layout
from .._api.topics import select_topics
from .._engine.resource import Resource
from .._engine.session import Session
from .._errors import ClusterError, TaskError
from .._options.params import Params
from .._plan.plan import Plan
from .assignments import as_document
from .changes import Cancel, Finish, Reassign, RemoveThrottle, Steps, Throttle, steps_of
from .moves import cancel_moves, confirm_moves, start_moves, validate_moves
from .options import EVERYTHING, parse_reassignment
from .plan import ReplicaState, plan_reassignment, removals
from .throttles import SUBJECT, journalled, read_lists, read_rates, set_throttles
from .throttling import rates_for, remove_spent, throttles_for, validate_throttles
from .wait import wait_for_reassignment


class ReassignmentResource(Resource[ReplicaState]):
    def __init__(self, session: Session, params: Params) -> None:
        super().__init__(session)
        self._options = parse_reassignment(params)

    def read(self) -> ReplicaState:
        cluster, options = self.session.cluster, self._options
        layout = read_layout(cluster, select_topics(cluster, options.selection))
        throttles = journalled(self.session.journal)
        whole = options.selection.patterns == EVERYTHING.patterns
        disks = read_disks(cluster, None if whole else {*layout.settled(), *throttles.partitions})
        if options.drain and whole and (why := why_topics_may_be_hidden(cluster, layout.topics, disks)):
            raise ClusterError(f"Cannot tell all that is to be drained: {why}. To drain only some topics, name them")
        state = ReplicaState(layout, {node: broker.rack for node, broker in cluster.brokers.items()}, disks, throttles)
        moving = {key.topic for key in (*layout.moves, *(replica.partition for replica in disks.future))}
        if not options.throttle or not moving:
            return state
        return state._replace(
            rates=read_rates(cluster, cluster.brokers), lists=read_lists(cluster, moving & layout.topics.keys())
        )

    def plan(self, state: ReplicaState) -> Plan:
        return plan_reassignment(self._options, state)

    def validate(self, plan: Plan) -> None:
        session = self.session
        validate_moves(session, plan.of(Reassign))
        if plan.of(Cancel):
            require_cluster_right(session.cluster, "alter", plan.of(Cancel)[0])
        throttles = throttles_for(_paced(plan), session.cluster.brokers)
        if throttles or plan.of(RemoveThrottle):
            owners = {change.owner for change in plan.of(RemoveThrottle)}
            spent = [item for item in journalled(session.journal).topics.values() if f"topic {item.topic}" in owners]
            validate_throttles(session, [*spent, *throttles.values()])

    def apply(self, plan: Plan) -> None:
        try:
            cancel_moves(self.session, plan.of(Cancel))
            # A throttle left from an earlier move would slow the new ones.
            self._tidy(plan)
            self._start(plan)
            self._wait(plan)
        except BaseException:
            with suppress(TaskError):
                self._tidy(plan)
            raise
        self._tidy(plan)

    def _start(self, plan: Plan) -> None:
        session = self.session
        live = session.cluster.brokers
        with ExitStack() as stack:
            if throttles := throttles_for(_paced(plan), live):
                stack.enter_context(session.claims.hold([SUBJECT]))
                set_throttles(session.journal, throttles, rates_for(_paced(plan), live))
                session.record(plan.of(Throttle))
            start_moves(session, plan.of(Reassign))

    def _wait(self, plan: Plan) -> None:
        session = self.session
        awaited = [*plan.of(Reassign), *plan.of(Finish)]
        if self._options.wait and awaited:
            targets = {key: step.target for key, step in steps_of(awaited).items()}
            wait_for_reassignment(session.cluster, targets, session.progress, self._options.limit_ms)
        session.record(awaited)

    def _tidy(self, plan: Plan) -> None:
        if plan.of(RemoveThrottle) or rates_for(_paced(plan), self.session.cluster.brokers):
            self.session.record(removals(remove_spent(self.session)))

    def confirm(self, plan: Plan) -> None:
        confirm_moves(self.session, [*plan.of(Reassign), *plan.of(Finish)], finished=self._options.wait)
        confirm_moves(self.session, plan.of(Cancel))

    def report(self, state: ReplicaState, plan: Plan) -> Mapping[str, object]:
        started = steps_of(plan.of(Reassign))
        ended = steps_of([*plan.of(Cancel), *plan.of(Finish)])
        moving = {*state.layout.moves, *(replica.partition for replica in state.disks.future)}
        left = moving - started.keys() if self._options.wait else moving | started.keys()
        return {
            "rollback": as_document({key: step.origin for key, step in started.items()}) if started else None,
            "moving": [key.as_result() for key in sorted(left - ended.keys()) if key.topic in state.layout.topics],
        }


def _paced(plan: Plan) -> Sequence[Steps]:
    return [*plan.of(Reassign), *plan.of(Throttle)]
