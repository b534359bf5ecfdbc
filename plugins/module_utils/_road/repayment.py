"""Finishing what a killed run left borrowed, ahead of any task on the same topic."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._cluster import codes
from .._cluster.borrowing import give_back
from .._cluster.configs import alter_configs
from .._model.loans import Loan
from .._model.plan import TopicChange
from .session import Session, require_accepted


@dataclass(frozen=True)
class GiveBack(TopicChange):
    action = "repair"
    needs_approval = False
    loan: Loan

    def before(self) -> Mapping[str, object]:
        return {key: f"{value} (borrowed for a {self.loan.purpose})" for key, value in self.loan.borrowed.items()}

    def after(self) -> Mapping[str, object]:
        return {key: value for key, value in self.loan.original.items() if value is not None}

    def terms(self) -> Mapping[str, Any]:
        return {"config": dict(self.loan.original)}

    def warnings(self) -> Sequence[str]:
        return [f"An unfinished {self.loan.purpose} left configs of {self.topic} borrowed. They are given back first"]


def pending_repayments(session: Session) -> list[GiveBack]:
    return [GiveBack(topic.name, topic.id, loan) for topic, loan in session.loans.items() if not loan.resumable]


def preflight_repayments(session: Session, changes: Sequence[GiveBack]) -> None:
    session.claims.require_rights()
    outcomes = alter_configs(
        session.cluster, {change.topic: change.loan.original for change in changes}, validate_only=True
    )
    require_accepted(
        {change.topic: change for change in changes},
        outcomes,
        lambda change, outcome: (
            codes.missing_right("alter_configs", "topic", change.topic)
            if outcome.code in codes.FORBIDDEN
            else outcome.explanation
        ),
    )


def repay(session: Session, changes: Sequence[GiveBack]) -> None:
    names = {change.topic for change in changes}
    topics = [topic for topic in session.loans if topic.name in names]
    with session.claims.hold([topic.identity for topic in topics]):
        give_back(session.journal, topics)
    session.record(changes)
