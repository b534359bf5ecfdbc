"""Finishing what a killed run left borrowed, ahead of any task on the same topic."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._api.configs import alter_configs
from .._journal.borrowed_config import Loan
from .._journal.borrowing import give_back, loans_on
from .._model.configs import Edits
from .._plan.plan import TopicChange
from .session import Session, needing, require_accepted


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


def validate_borrowing(session: Session, loans: Sequence[tuple[TopicChange, Edits]]) -> None:
    """For changes that borrow these values, or give them back: the journal's rights, and the broker's opinion."""
    if not loans:
        return
    session.claims.require_rights()
    outcomes = alter_configs(session.cluster, {change.topic: edits for change, edits in loans}, validate_only=True)
    require_accepted({change.topic: change for change, edits in loans if edits}, outcomes, needing("alter_configs"))


def repay(session: Session) -> None:
    """Give back what is borrowed now. If a live run has borrowed it, perhaps since we read, that run goes first."""
    if not session.configured:
        return
    session.journal.refresh()
    loans = loans_on(session.journal, session.configured)
    owing = [topic for topic in session.configured if topic.name in loans and not loans[topic.name].resumable]
    if owing:
        with session.claims.hold([topic.identity for topic in owing]):
            give_back(session.journal, owing, resumable_too=False)
