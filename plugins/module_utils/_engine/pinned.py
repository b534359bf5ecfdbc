"""KAFKA_PINNED_OPTIONS: safeguards that an administrator sets in the environment, where no variable reaches."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from .._errors import InputError, MissingLibraryError, listed
from .._options.params import Params
from .._options.selection import globs
from .._options.shard import parse_shard
from .._options.values import parse_boolean, parse_list
from .._runtime.variables import PINNED_VARIABLE as VARIABLE
from .._units import parse_count

_TOPIC_LISTS = ("exclude", "protected_topics")
_BOUNDS = ("before_time", "keep_records", "keep_size")
_OTHER_BOUNDS = ("before_offset", "consumed_by", "offsets", "offsets_file")
_KEYS = (*_TOPIC_LISTS, *_BOUNDS, "backup_to", "max_topics", "require_consumed", "require_idle")
_MOST_CHARACTERS = 65_536


class Pinned(NamedTuple):
    values: Mapping[str, Any] = {}

    @classmethod
    def parse(cls, environ: Mapping[str, str]) -> Pinned:
        text = environ.get(VARIABLE, "").strip()
        values = _mapping(text) if text else {}
        if unknown := sorted(values.keys() - set(_KEYS)):
            raise InputError(f"{VARIABLE} has {listed(unknown)}. It can pin: {', '.join(_KEYS)}")
        if blank := [key for key, value in values.items() if not value]:
            raise InputError(f"{VARIABLE} has no value for {listed(blank)}. Give one, or take it out")
        if len(values.keys() & set(_BOUNDS)) > 1:
            raise InputError(f"{VARIABLE} can pin only one of {', '.join(_BOUNDS)}")
        return cls(values)

    def globs(self, *keys: str) -> tuple[str, ...]:
        lists = (parse_list(self.values.get(key), f"{key} in {VARIABLE}") for key in keys)
        return globs([glob for each in lists for glob in each], VARIABLE)

    @property
    def untouchable(self) -> tuple[str, ...]:
        """Globs of the topics that must lose nothing, whatever `allow` says."""
        return self.globs(*_TOPIC_LISTS)

    def applied_to(self, params: Params) -> Params:
        """For a module that can lose records. A task may be stricter than a pin, and never less so."""
        if not self.values or "backup_to" not in params:
            return params
        pinned, values = dict(params), self.values
        if "exclude" in values and params.get("pattern") is not None and "backup_id" not in params:
            pinned["exclude"] = [*globs(params["exclude"], "exclude"), *self.globs("exclude")]
        if "max_topics" in values:
            pinned["max_topics"] = min(
                params["max_topics"], parse_count(values["max_topics"], f"max_topics in {VARIABLE}")
            )
        if "require_consumed" in values:
            pinned["require_consumed"] |= parse_boolean(values["require_consumed"], f"require_consumed in {VARIABLE}")
        # Shards take no undo, and lose nothing unless they replace.
        sharded = parse_shard(params.get("shard")).total > 1 and params.get("on_conflict") != "replace"
        for key in ("require_idle",) if sharded else ("require_idle", "backup_to"):
            pinned[key] = self._agreed(key, params[key])
        if (
            (bound := next((key for key in _BOUNDS if key in values), None))
            and "all" in params
            and params["state"] == "absent"
        ):
            if others := [key for key in (*_BOUNDS, *_OTHER_BOUNDS) if key != bound and params[key] is not None]:
                raise InputError(f"An administrator has pinned {bound} to {values[bound]}. Leave {listed(others)} out")
            pinned |= {"all": None, bound: self._agreed(bound, params[bound])}
        return pinned

    def _agreed(self, key: str, given: object) -> object:
        if key in self.values and given not in (None, "") and str(given) != self.values[key]:
            raise InputError(f"An administrator has pinned {key} to {self.values[key]}. Leave {key} out")
        return self.values.get(key, given)


def _mapping(text: str) -> dict[str, Any]:
    try:
        import yaml
    except ImportError:
        raise MissingLibraryError("PyYAML", f"to read {VARIABLE}") from None
    if len(text) > _MOST_CHARACTERS:
        raise InputError(f"{VARIABLE} is longer than the limit of {_MOST_CHARACTERS:,} characters")
    try:
        # This loader leaves every value text, so that a name such as 007 stays one.
        values = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        values = None
    if not isinstance(values, dict):
        raise InputError(
            f"{VARIABLE} must be a YAML or JSON mapping, such as {{exclude: ['payments.*'], before_time: 7d}}"
        )
    return values
