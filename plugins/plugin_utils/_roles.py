# Copyright: the failsafe.kafka maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The collection's own roles: their variables, and advice that names those in place of a module's options."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

_ROLES = Path(__file__).parents[2] / "roles"
_PREFIX = "failsafe.kafka."
# The options whose variable is not just the role's name and their own.
_RENAMED = {"require_idle": "idle", "approved_plan": "plan"}
_ADVICE = re.compile(r"\b([Ss]et|[Rr]aise|[Ll]eave|[Gg]ive|with|or|in|them,) ([a-z_]+)\b(?:: \[(\w+)\]|: (\w+))?")
_PLAIN_WORDS = ("topics", "pattern", "storage", "state", "id", "plan", "reason", "configs", "verify", "full", "prefix")


def own_role(task_vars: Mapping[str, Any]) -> str | None:
    name = str(task_vars.get("ansible_role_name", ""))
    return name.removeprefix(_PREFIX) if name.startswith(_PREFIX) else None


def variables_of(role: str) -> dict[str, Any]:
    """The specs of a role's variables, by their names less the role's."""
    specs = yaml.load(
        (_ROLES / role / "meta/argument_specs.yml").read_text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    )
    return {name.removeprefix(f"{role}_"): spec for name, spec in specs["argument_specs"]["main"]["options"].items()}


def with_role_variables(role: str, message: str) -> str:
    known = variables_of(role)

    def reworded(advice: re.Match[str]) -> str:
        verb, option, value = advice[1], _RENAMED.get(advice[2], advice[2]), advice[3] or advice[4]
        if (option, value) == ("allow", "compacted") and "force" in known:
            option, value = "force", "true"
        if option not in known or (advice[2] in _PLAIN_WORDS and not value):
            return advice[0]
        return f"{verb} {role}_{option}" + (f"={value}" if value else "")

    return _ADVICE.sub(reworded, message)
