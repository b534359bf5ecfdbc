"""kafka_config_info."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from .._api.config_resources import (
    BROKER,
    CLIENT_METRICS,
    GROUP,
    LOGGER,
    ConfigResource,
    list_resources,
    own_values,
    read_resources,
)
from .._engine.session import Session
from .._errors import InputError
from .._model.configs import SOURCES, Configs
from .._options.names import texts
from .._options.params import Params
from .._options.selection import matching_glob
from .options import EVERY_BROKER, expanded, resources_named


class ConfigInfoOptions(NamedTuple):
    resource_type: str | None
    named: Sequence[ConfigResource] | None
    """None for all that the cluster lists."""
    key_patterns: Sequence[str]
    include_defaults: bool

    @classmethod
    def parse(cls, params: Params) -> Self:
        kind, name = params["resource_type"], params["name"]
        patterns = ("*",) if params["keys"] is None else texts(params["keys"], "keys")
        if kind is None and (name is not None or params["keys"] is not None):
            raise InputError("name and keys need a resource_type. Without all three, the resources are only listed")
        if name is None and kind in (None, GROUP, CLIENT_METRICS):
            return cls(kind, None, patterns, params["include_defaults"])
        named = resources_named(kind, EVERY_BROKER if name is None and kind in (BROKER, LOGGER) else name)
        return cls(kind, named, patterns, params["include_defaults"])


def describe_config_resources(session: Session, params: Params) -> Mapping[str, object]:
    kind, named, patterns, include_defaults = ConfigInfoOptions.parse(params)
    if kind is None:
        return {
            "resources": [{"resource_type": each.type, "name": each.name} for each in list_resources(session.cluster)]
        }
    if named is None:
        resources = list_resources(session.cluster, kind)
    else:
        resources = [resource for each in named for resource in expanded(each, session.cluster.brokers)]
    found = read_resources(session.cluster, resources)
    return {"resources": [_entry(each, found[each], patterns, include_defaults) for each in resources]}


def _entry(resource: ConfigResource, configs: Configs, patterns: Sequence[str], defaults: bool) -> dict[str, object]:
    own = own_values(resource, configs)
    chosen = {
        key: entry
        for key, entry in sorted(configs.items())
        if matching_glob(key, patterns) and (defaults or key in own)
    }
    return {
        "resource_type": resource.type,
        "name": resource.name or None,
        "config": {key: None if entry.sensitive else entry.value for key, entry in chosen.items()},
        "sources": {key: SOURCES.get(entry.source, "unknown") for key, entry in chosen.items()},
        "overrides": [key for key in chosen if key in own],
        "sensitive": [key for key, entry in chosen.items() if entry.sensitive],
        "read_only": [key for key, entry in chosen.items() if entry.read_only],
    }
