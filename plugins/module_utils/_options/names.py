"""Names that users write: text only, since YAML turns 1.10 into 1.1 and `no` into false."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

from .._errors import InputError, raise_all

_LONGEST_TOPIC_NAME = 249
_LEGAL_TOPIC_NAME = re.compile(r"[A-Za-z0-9._-]+")


def text(value: object, option: str) -> str:
    """One name that is not empty."""
    if value is None or value == "":
        raise InputError(f'{option} is empty. An empty name never means "all": name what you mean')
    if not isinstance(value, str):
        advice = (
            ""
            if isinstance(value, (list, dict))
            else " YAML may have changed it: put the name in quotes, or in an AWX survey a comma after it"
        )
        raise InputError(f"{option} must be text, but got the {type(value).__name__} {value!r}.{advice}".rstrip("."))
    return str(value)


def texts(value: object, option: str) -> tuple[str, ...]:
    """One name or a list of them, each once. None gives no names."""
    if value is None:
        return ()
    items = value if isinstance(value, (list, tuple)) else [value]
    return tuple(dict.fromkeys(text(item, option) for item in items))


def topic_name_problems(names: Iterable[str], option: str) -> list[str]:
    problems = []
    for name in names:
        if len(name) > _LONGEST_TOPIC_NAME:
            problems.append(
                f"{option}: {name[:40]}... is longer than the {_LONGEST_TOPIC_NAME} characters Kafka allows"
            )
        elif name in (".", "..") or not _LEGAL_TOPIC_NAME.fullmatch(name):
            problems.append(f"{option}: {name!r} is not a legal topic name. {_advice(name)}")
    return problems


def _advice(name: str) -> str:
    if any(character in name for character in "*?["):
        return "Names are literal; put globs under pattern"
    if "," in name:
        return "Give several names as a YAML list"
    return "Use only letters, digits, '.', '_' and '-'"


def topic_names(value: object, option: str) -> tuple[str, ...]:
    names = texts(value, option)
    raise_all(topic_name_problems(names, option))
    return names


def collision_problems(names: Iterable[str]) -> list[str]:
    """Kafka refuses `a.b` beside `a_b`, but not when one request creates both."""
    alike: defaultdict[str, list[str]] = defaultdict(list)
    for name in names:
        alike[name.replace(".", "_")].append(name)
    return [
        f"Topics {' and '.join(group)} collide, as Kafka's metrics treat '.' and '_' alike. Rename one"
        for group in alike.values()
        if len(group) > 1
    ]
