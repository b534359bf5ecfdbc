"""The retention that a topic gets from the broker when it sets none itself."""

from __future__ import annotations

from .._client.cluster import Cluster
from .._model.configs import SOURCES
from .._plan.retention import COMPACTION_LAG, POLICY, SIZE, TIME, Inherited
from .configs import read_broker_settings

# The first that is set wins. A topic's own description does not tell: it calls log.retention.hours a default.
BROKER_KEYS = {
    TIME: {"log.retention.ms": 1, "log.retention.minutes": 60_000, "log.retention.hours": 3_600_000},
    SIZE: {"log.retention.bytes": 1},
    POLICY: {"log.cleanup.policy": 1},
    COMPACTION_LAG: {"log.cleaner.min.compaction.lag.ms": 1},
}


def read_inherited(cluster: Cluster) -> dict[str, Inherited]:
    """By topic key. Empty where the caller may not read the broker's configs."""
    settings = read_broker_settings(cluster, [key for keys in BROKER_KEYS.values() for key in keys]) or {}
    inherited = {}
    for topic_key, broker_keys in BROKER_KEYS.items():
        for key, factor in broker_keys.items():
            entry = settings.get(key)
            if entry is not None and entry.value is not None:
                value = entry.value if factor == 1 else str(max(int(entry.value) * factor, -1))
                inherited[topic_key] = Inherited(
                    value, f"broker {key}={entry.value}, {SOURCES.get(entry.source, 'set')}"
                )
                break
    return inherited
