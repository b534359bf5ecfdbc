"""kafka_quorum_voter: its read, plan, validation and apply."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

from ..._api.controller import require_cluster_right
from ..._api.features import read_features
from ..._api.quorum import ADD_VOTER, REMOVE_VOTER, Quorum, add_voter, read_quorum, remove_voter
from ..._engine.resource import Resource
from ..._engine.session import Session
from ..._errors import ClusterError, listed
from ..._model.features import KRAFT_VERSION
from ..._options.params import Params
from ..._plan.plan import Plan
from .options import VoterOptions
from .plan import AddVoter, VoterChange, plan_voters, voters_after


class VoterResource(Resource[Quorum]):
    def __init__(self, session: Session, params: Params) -> None:
        super().__init__(session)
        self._options = VoterOptions.parse(params)

    @cached_property
    def _quorum(self) -> Quorum:
        return read_quorum(self.session.cluster)

    def read(self) -> Quorum:
        cluster = self.session.cluster
        kraft = read_features(cluster).get(KRAFT_VERSION)
        if not cluster.supports(ADD_VOTER) or kraft is None:
            raise ClusterError("Changing the voters needs KRaft and Kafka 3.9 or later, and a service that allows it")
        if not kraft.level:
            raise ClusterError(
                "This quorum is static: controller.quorum.voters sets it. To make it dynamic, raise kraft.version "
                "to 1 with kafka_feature, which needs Kafka 4.1 or later"
            )
        return self._quorum

    def plan(self, state: Quorum) -> Plan:
        return plan_voters(self._options.voters, state)

    def validate(self, plan: Plan) -> None:
        # Here and not in the plan, since an approval may have left out the step that made a later one safe.
        voters_after(plan.of(VoterChange), self._quorum)
        self.session.cluster.require(REMOVE_VOTER)
        require_cluster_right(self.session.cluster, "alter", plan.changes[0])

    def apply(self, plan: Plan) -> None:
        cluster = self.session.cluster
        for change in plan.of(VoterChange):
            node, directory_id = change.member.id, change.member.directory_id or ""
            if isinstance(change, AddVoter):
                outcome = add_voter(cluster, node, directory_id, change.member.listeners)
            else:
                outcome = remove_voter(cluster, node, directory_id)
            self.session.conclude({node: change}, {node: outcome})

    def confirm(self, plan: Plan) -> None:
        wanted = voters_after(plan.of(VoterChange), self._quorum)
        for _attempt in self.session.cluster.backoff():
            shown = [member.id for member in read_quorum(self.session.cluster).voters]
            if shown == wanted:
                return
        raise ClusterError(
            f"Kafka accepted the change, but its voters are {listed(shown)}. Run the task again to check"
        )

    def report(self, state: Quorum, plan: Plan) -> Mapping[str, object]:
        return {"voters": voters_after(plan.of(VoterChange), state)}
