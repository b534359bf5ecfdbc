# Copyright: the failsafe.kafka maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A role's variables, as a playbook, the command line or an AWX survey gives them, in one form. Pure."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

import yaml

from ..module_utils._errors import InputError
from ..module_utils._options.values import parse_boolean, split_list
from ..module_utils._plan.saved_plan import quoted, unquoted

ANSWER = "_answer"
"""Ends the variable of a survey's question. AWX would let a blank answer replace the template's own variable."""
_LISTS = ("topics", "pattern", "exclude", "prefixes", "allow", "partition_ids")
_TIMES = ("before_time", "from_time", "until_time", "reason")
# These say what a job is for. A plan that was made under others is another job's.
_SCOPE = (
    *("pattern", "exclude", "prefixes", "infrastructure", "state", "id", "backup_id", "rename", "rename_prefix"),
    *("before_time", "keep_records", "keep_size"),
)


def role_input(role: str, given: Mapping[str, Any], defaults: Mapping[str, Any], *, check_mode: bool) -> dict[str, Any]:
    """Both are by name less the role's. What is blank, and has no default, is left out."""
    values = {name: value for name, value in defaults.items() if not _is_blank(value)}
    for name in sorted(given.keys() - {"plan"}, key=lambda name: name.endswith(ANSWER)):
        own, value = name.removesuffix(ANSWER), given[name]
        if _is_blank(value):
            continue
        if own in _LISTS:
            value = [
                *(values.get(own, ()) if own == "exclude" else ()),
                *(_plain(each, role, own) for each in split_list(value)),
            ]
        elif isinstance(defaults.get(own), bool):
            value = parse_boolean(value, f"{role}_{name}")
        elif isinstance(value, str):
            # What is pasted into a survey often brings a space or a line break along.
            value = value.strip()
        values[own] = _plain(value, role, own)
    values = {name: value for name, value in values.items() if not _is_blank(value)}
    scope = {
        name: sorted(map(str, value)) if name in _LISTS else str(value)
        for name, value in values.items()
        if name in _SCOPE
    }
    digest = hashlib.sha256(json.dumps(scope, sort_keys=True).encode()).hexdigest()[:16]
    values["scope"] = {"topics": sorted(map(str, values.get("topics", ()))), "digest": digest}
    values["applies"] = values.get("execute", True) and not check_mode
    if "plan" in given and (plan := _own_plan(role, given["plan"], values)) is not None:
        values["plan"] = plan
    elif values.get("require_plan") and values.get("execute", not check_mode):
        how = f"without {role}_execute" if "execute" in values else "with --check"
        raise InputError(
            f"{role}_require_plan is set, but {role}_plan is not. Run {how}, and pass on the plan that it publishes"
        )
    return values


def _is_blank(value: object) -> bool:
    return value is None or value in ([], {}) or (isinstance(value, str) and not value.strip())


def _plain(value: object, role: str, name: str) -> object:
    """Under AWX, ansible-core 2.19 and later make a date of text that looks like one."""
    if isinstance(value, datetime) and name not in _TIMES:
        raise InputError(f"{role}_{name} was read as a time, which changes its spelling. Use a name that is no time")
    return value.isoformat() if isinstance(value, date) else value


def _own_plan(role: str, plan: Any, values: Mapping[str, Any]) -> object:
    """None for one that a later node of a workflow has merely inherited. The module judges what is no plan."""
    if isinstance(plan, str):
        try:
            plan = json.loads(plan.removeprefix("\ufeff"))
        except (ValueError, RecursionError):
            return plan
    if not isinstance(plan, Mapping):
        return ""
    if plan.get("applied"):
        return None
    plan = unquoted(plan) if "scope" in plan else plan
    own = values["scope"]
    theirs = plan.get("scope", own)
    if theirs == own or (values["applies"] and _has_only_gained_topics(theirs, own)):
        return plan
    if values["applies"]:
        raise InputError(
            f"[drift] {role}_plan was made for other topics or bounds than this job's, so nothing was changed. "
            "Make a plan for this job"
        )
    return None


def _has_only_gained_topics(then: Any, now: Mapping[str, Any]) -> bool:
    """The module leaves the further topics alone, with a warning."""
    if not isinstance(then, Mapping) or then.get("digest") != now["digest"] or not then.get("topics"):
        return False
    return set(map(str, then["topics"])) <= set(now["topics"])


def published(plan: Mapping[str, Any]) -> Any:
    """For set_stats. Between AWX jobs, ansible-core 2.19 and later read each text of an artifact as YAML again."""
    resolver = yaml.resolver.Resolver()

    def is_other_yaml(text: str) -> bool:
        return bool(resolver.resolve(yaml.ScalarNode, text, (True, False)) != resolver.DEFAULT_SCALAR_TAG)  # type: ignore[no-untyped-call]

    return quoted(plan, is_other_yaml)
