"""A short notation for the requests that kafka-python has no schema for.

Fields are `name:type`, apart by spaces. A type is one of Kafka's (`int32`, `string`, `uuid`, ...) or `{fields}`, with
`[]` in front for an array. After it, `?` makes it nullable and `@1+` names its versions. Tagged fields may be left out.

    group_ids:[]string groups:[]{error_code:int16 error_message:string? epoch:int32@1+}
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_TOKEN = r"(?:(\w+):(\[\])?(\w+|\{)|\})(\?)?(?:@([\d+-]+))?"


class Schema(NamedTuple):
    key: int
    request: str
    response: str
    flexible: str = "0+"

    def as_json(self, name: str, kind: str, newest: int) -> dict[str, Any]:
        """In the form of Kafka's own message definitions."""
        notation = self.request if kind == "Request" else self.response
        if re.sub(_TOKEN, "", notation).strip():
            raise ValueError(f"Bad schema notation in {name}{kind}")
        return {
            "apiKey": self.key,
            "type": kind.lower(),
            "name": name + kind,
            "validVersions": f"0-{newest}",
            "flexibleVersions": self.flexible,
            "fields": _fields(re.finditer(_TOKEN, notation))[0],
        }


def _fields(tokens: Iterator[re.Match[str]]) -> tuple[list[dict[str, Any]], re.Match[str] | None]:
    """The fields up to the closing brace, and that brace's token, which carries the struct's suffixes."""
    fields: list[dict[str, Any]] = []
    for token in tokens:
        name, array, type_name = token.group(1, 2, 3)
        if name is None:
            return fields, token
        field: dict[str, Any] = {"name": name.title().replace("_", "")}
        last: re.Match[str] | None = token
        if type_name == "{":
            type_name = field["name"] + "Struct"
            field["fields"], last = _fields(tokens)
        if last is None:
            raise ValueError(f"Schema field {name} is never closed")
        field["type"] = (array or "") + type_name
        field["versions"] = last[5] or "0+"
        if last[4]:
            field["nullableVersions"] = field["versions"]
        fields.append(field)
    return fields, None
