"""The limits that a topic gets from the brokers when it sets none itself."""

from __future__ import annotations

from contextlib import suppress

from .._client.cluster import Cluster
from .._errors import ClusterError
from .._model.configs import SOURCES, Configs
from .._plan.config_classes import BROKER_KEYS, handed_down_value, strictest
from .._plan.retention import Inherited
from .._runtime.threads import in_parallel
from .configs import BROKER, describe_configs_at


def read_inherited(cluster: Cluster) -> dict[str, Inherited]:
    """By topic key. Where brokers differ, the one that keeps least counts. Empty if the caller may not read them."""
    keys = [key for keys in BROKER_KEYS.values() for key in keys]

    def settings_at(node: int) -> Configs:
        with suppress(ClusterError):
            outcome = describe_configs_at(cluster, node, BROKER, [str(node)], keys).get(str(node))
            return {} if outcome is None or outcome.code else outcome.value or {}
        return {}

    # A topic's own description does not tell: it calls log.retention.hours a default.
    brokers = in_parallel(settings_at, sorted(cluster.responsive_brokers()))
    inherited = {}
    for topic_key in BROKER_KEYS:
        origins = {}
        for settings in reversed(brokers):
            values = {key: entry.value for key, entry in settings.items() if entry.value is not None}
            if found := handed_down_value(topic_key, values):
                key, value = found
                origins[value] = f"broker {key}={values[key]}, {SOURCES.get(settings[key].source, 'set')}"
        if origins:
            value = strictest(topic_key, sorted(origins))
            inherited[topic_key] = Inherited(value, origins.get(value, "brokers that differ"))
    return inherited
