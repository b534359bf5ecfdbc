"""Taking values out of OSO's JSON, which is trusted in nothing."""

from __future__ import annotations

import json
from typing import Any, TypeVar

from ..._batches.batches import Buffer
from ..._units import LONG_MAX

Kind = TypeVar("Kind")


class Malformed(Exception):
    """Says what is wrong. The caller knows in which file."""


def parse_json(data: Buffer) -> Any:
    try:
        return json.loads(bytes(data))
    except RecursionError:
        raise Malformed("it is nested too deeply") from None
    except ValueError as error:
        raise Malformed(f"it is not JSON ({error})") from None


def optional(holder: object, name: str, kind: type[Kind]) -> Kind | None:
    if not isinstance(holder, dict):
        raise Malformed(f"what should hold {name} is no JSON object")
    value = holder.get(name)
    if value is not None and (isinstance(value, bool) or not isinstance(value, kind)):
        raise Malformed(f"{name} is of the wrong type")
    return value


def required(holder: object, name: str, kind: type[Kind]) -> Kind:
    value = optional(holder, name, kind)
    if value is None:
        raise Malformed(f"{name} is missing")
    return value


def number(holder: object, name: str, *, least: int = 0, most: int = LONG_MAX - 1, default: int | None = None) -> int:
    if default is not None and optional(holder, name, int) is None:
        return default
    value = required(holder, name, int)
    if not least <= value <= most:
        raise Malformed(f"{name} is outside the limits of {least:,} to {most:,}")
    return value
