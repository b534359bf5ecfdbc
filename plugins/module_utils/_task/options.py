"""Options that several modules share. Each has a doc fragment of the same name."""

from __future__ import annotations

from typing import Any

from .._plan.guards import DEFAULT_MAX_TOPICS, LIFTABLE

Spec = dict[str, dict[str, Any]]

# Names and units are `raw`, so that we see what YAML made of them: `str` would turn 1.10 into "1.1" unnoticed.
SELECTION_OPTIONS: Spec = {
    "topics": {"type": "raw", "aliases": ["topic"]},
    "pattern": {"type": "raw"},
    "exclude": {"type": "raw"},
}

APPROVAL_OPTIONS: Spec = {"approved_plan": {"type": "raw"}}

ALLOW_OPTIONS: Spec = {"allow": {"type": "list", "elements": "str", "choices": list(LIFTABLE), "default": []}}

STORAGE_CREDENTIAL_OPTIONS: Spec = {"storage_options": {"type": "dict", "no_log": True}}

LOSS_OPTIONS: Spec = {
    **ALLOW_OPTIONS,
    **STORAGE_CREDENTIAL_OPTIONS,
    "max_topics": {"type": "int", "default": DEFAULT_MAX_TOPICS},
    "require_consumed": {"type": "bool", "default": False},
    "require_idle": {"type": "raw"},
    "backup_to": {"type": "raw"},
}
