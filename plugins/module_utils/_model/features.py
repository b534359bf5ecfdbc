"""Feature levels, and the release names of metadata.version."""

from __future__ import annotations

from typing import NamedTuple

from .._errors import InputError
from .._units import parse_count

METADATA_VERSION, KRAFT_VERSION = "metadata.version", "kraft.version"
# Each release's steps, in the order of their levels, from 1.
_STEPS = {
    "3.0": (1,),
    "3.1": (0,),
    "3.2": (0,),
    "3.3": (0, 1, 2, 3),
    "3.4": (0,),
    "3.5": (0, 1, 2),
    "3.6": (0, 1, 2),
    "3.7": (0, 1, 2, 3, 4),
    "3.8": (0,),
    "3.9": (0,),
    "4.0": (0, 1, 2, 3),
    "4.1": (0, 1),
    "4.2": (0, 1),
    "4.3": (0,),
    "4.4": (0, 1, 2),
}
_NAMES = dict(enumerate((f"{release}-IV{step}" for release, steps in _STEPS.items() for step in steps), 1))
# A release alone means its last step.
_LEVELS = {spelling: level for level, name in _NAMES.items() for spelling in (name, name.partition("-")[0])}


class Feature(NamedTuple):
    level: int
    """0 is off."""
    min_level: int
    max_level: int


def level_name(feature: str, level: int) -> str | None:
    return _NAMES.get(level) if feature == METADATA_VERSION else None


def show_level(feature: str, level: int) -> str:
    name = level_name(feature, level)
    return f"{level} ({name})" if name else str(level)


def parse_level(feature: str, value: object) -> int:
    if feature == METADATA_VERSION and isinstance(value, float):
        raise InputError(f'features: {feature}: YAML read {value} as a number. Put a release in quotes, as in "4.1"')
    if feature == METADATA_VERSION and isinstance(value, str) and "." in value:
        if level := _LEVELS.get(value.strip().upper()):
            return level
        raise InputError(
            f"features: {feature}: {value!r} is no release that this collection knows, such as 4.1 or 4.1-IV1. "
            f"For one after {_NAMES[len(_NAMES)]}, give the level's number"
        )
    return parse_count(value, f"features: {feature}", most=2**15 - 1)
