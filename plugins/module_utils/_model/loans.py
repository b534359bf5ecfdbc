"""Configs that a task has borrowed, and what they were before."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from .configs import DEFAULT_SOURCE, TOPIC_OVERRIDE, Configs, holds


class Loan(NamedTuple):
    topic: str
    topic_id: str | None
    purpose: str
    """For messages: truncation, temporary retention, restore."""
    borrowed: Mapping[str, str]
    original: Mapping[str, str | None]
    """The override that each borrowed key had; None where it had none."""
    effective: Mapping[str, str | None]
    """The value that each had in force, its own or inherited."""
    resumable: bool = False
    """Only the task that took it may give it back, since its unfinished work depends on it."""

    def repayment(self, configs: Configs) -> dict[str, str | None]:
        """The edits that give back what is still borrowed. A key that someone has set since is theirs."""
        return {key: self.original[key] for key, value in self.borrowed.items() if holds(configs, key, value)}

    def settled(self, configs: Configs) -> Configs:
        """The configs as they will be after repayment."""
        repaid = {
            key: configs[key]._replace(
                value=self.effective[key], source=DEFAULT_SOURCE if original is None else TOPIC_OVERRIDE, synonyms=()
            )
            for key, original in self.repayment(configs).items()
        }
        return {**configs, **repaid}
