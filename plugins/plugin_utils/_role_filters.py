# Copyright: the failsafe.kafka maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the roles work out from their modules' results. Pure."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from ..module_utils._errors import listed
from ..module_utils._units import counted, show_age
from ._role_input import published

Result = Mapping[str, Any]


def was_applied(result: Result, role_input: Result) -> bool:
    """A play's check_mode, or a config_file's dry_run, shows only in the result."""
    return bool(role_input["applies"]) and not result["msg"].startswith("Would ")


def published_plan(result: Result, role_input: Result, **more: object) -> Any:
    return published(
        {**result["plan"], "scope": role_input["scope"], "applied": was_applied(result, role_input), **more}
    )


def summary(result: Result, role: str, role_input: Result, *more: str) -> list[str]:
    lines, applied = [result["msg"], *filter(None, more)], was_applied(result, role_input)
    if undo := result.get("undo"):
        taken = "is taken first" if result["changed"] and not applied else _taken(result["undo_age_seconds"])
        lines.append(f"Undo: backup {undo['backup_id']} in {undo['storage']} {taken}")
        # A restore's undo would be merged with what the restore has brought back.
        if applied and role in ("truncate", "decommission"):
            lines.append(
                f"To undo this: {command('undo', storage=undo['storage'], id=undo['backup_id'], execute='true')}"
            )
    elif role in ("truncate", "decommission") and result["changed"]:
        lines.append(f"There is no undo, since {role}_backup_to is not set")
    lines += _backups_restored(result) if role in ("restore", "undo", "drill") else []
    if result.get("backup_id") and applied:
        lines.append(
            f"Backup {result['backup_id']} in {result['storage']} holds {counted(result['records'], 'record')}, "
            f"and {_taken(result['age_seconds'])}"
        )
        lines.append(
            "To restore it: "
            f"{command('restore', storage=result['storage'], backup_id=result['backup_id'], pattern='**')}"
        )
    if not role_input.get("execute", True):
        lines.append(f"This was a dry run, and nothing was written. Set {role}_execute=true to apply it")
    return lines


def _backups_restored(result: Result) -> list[str]:
    ages = {topic["backup_id"]: topic["backup_age_seconds"] for topic in result.get("topics", ())}
    return [f"Backup {backup_id} {_taken(age)}" for backup_id, age in list(ages.items())[:10]]


def _taken(age_seconds: int) -> str:
    return f"was taken {show_age(age_seconds * 1000)} ago" if age_seconds else "was taken just now"


def command(playbook: str, **variables: str) -> str:
    named = {f"{playbook}_{name}": value for name, value in variables.items()}
    # Ansible splits NAME=VALUE at spaces.
    plain = all(re.fullmatch(r"[\w./:@+*-]+", value) for value in named.values())
    arguments = [f"{name}={value}" for name, value in named.items()] if plain else [json.dumps(named)]
    return shlex.join(
        ["ansible-playbook", f"failsafe.kafka.{playbook}", *(word for each in arguments for word in ("-e", each))]
    )


def only_planned(result: Result, key: str) -> list[str]:
    """The topics under `key`, if the task has changed nothing yet."""
    return [] if result["writes"] else list(result[key])


def untouched_fixtures(fixtures: Sequence[Result], seeding: Result, described: Result, readers: Result) -> list[str]:
    """The topics that hold their fixtures and nothing else, and that no group has read. A run would make them so."""
    unseeded = {change["topic"] for change in seeding["plan"]["changes"]}
    positions = (position for group in readers.get("groups", ()) for position in group.get("offsets") or ())
    read = {position["topic"] for position in positions if position["offset"] != position["start_offset"]}

    def keys(topic: str) -> set[str]:
        return {str(each["key"]) for each in fixtures if each["topic"] == topic and each.get("value") is not None}

    fitting = (topic["name"] for topic in described["topics"] if topic["records"] == len(keys(topic["name"])))
    return [name for name in fitting if name not in unseeded | read]


def offset_rows(start_offsets: Mapping[str, Sequence[int]], topics: Sequence[str]) -> list[dict[str, object]]:
    return [
        {"topic": topic, "partition": partition, "offset": offset}
        for topic in topics
        for partition, offset in enumerate(start_offsets.get(topic, ()))
    ]


def undo_lines(backups: Sequence[Result]) -> list[str]:
    """The newest first."""
    lines = []
    for backup in reversed(backups):
        lost = {each["topic"]: each for each in backup["lost"]}
        topics = [
            f"{lost[name]['loss']} {name} ({counted(lost[name]['records'] or 0, 'record')})" if name in lost else name
            for name in (topic["name"] for topic in backup["topics"])
        ]
        who = ", ".join(filter(None, [backup["awx_user"], backup["principal"], backup["host"], backup["reason"]]))
        lines.append(
            f"{backup['backup_id']}  {backup['created'][:19]}Z  {listed(topics)}" + (f"  by {who}" if who else "")
        )
    return lines


def drill_report(result: Result) -> dict[str, Any]:
    records = sum(topic["records"] for topic in result["topics"])
    return {
        "topics": [topic["source"] for topic in result["topics"]],
        "backup_ids": list(dict.fromkeys(topic["backup_id"] for topic in result["topics"])),
        "records": records,
        "restore_seconds": result["restore_seconds"],
        "verify_seconds": result["verify_seconds"],
        "resumed": result["records_restored"] < records,
    }


def drill_summary(result: Result) -> list[str]:
    report, cleanup = drill_report(result), result["drill_cleanup"]
    lines = [
        f"Restored {counted(report['records'], 'record')} of {listed(report['topics'])} in "
        f"{report['restore_seconds']} s, and compared them in {report['verify_seconds']} s",
        *_backups_restored(result),
    ]
    lines += ["An earlier drill had done part of this, so the times are too short"] * report["resumed"]
    lines += [f"Deleted the scratch topics {listed(cleanup['topics'])}"] * bool(cleanup["topics"])
    return lines + [f"Left {listed(cleanup['not_ours'])}, since something else has written to it"] * bool(
        cleanup["not_ours"]
    )


class _VarsDumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        # Never on a whole list: up to 2.18, ansible-core empties the mappings in one that is marked.
        return self.represent_scalar("!unsafe", text) if re.search(r"\{[{%#]", text) else self.represent_str(text)


_VarsDumper.add_representer(str, _VarsDumper.represent_text)


def vars_file(variables: object) -> str:
    """YAML in which Ansible reads no text as a template."""
    return yaml.dump(json.loads(json.dumps(variables)), Dumper=_VarsDumper, sort_keys=False, allow_unicode=True)
