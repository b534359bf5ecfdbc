"""Reading and changing feature levels."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from .._client.cluster import Cluster
from .._client.propagation import read_consistent
from .._errors import ClusterError
from .._model.features import Feature
from .._protocol import codes
from .._protocol.codes import ItemResult
from .._protocol.messages import API_VERSIONS, Api
from .controller import ask_controller

DESCRIBE_FEATURES = API_VERSIONS._replace(oldest=3, newest=4)
UPDATE_FEATURES = Api("UpdateFeatures", 1, 2, "3.3", writes=True)
INVALID_UPDATE_VERSION = 95
_UPGRADE, _SAFE_DOWNGRADE, _UNSAFE_DOWNGRADE = 1, 2, 3


def features_at(cluster: Cluster, node: int) -> dict[str, Feature]:
    """The cluster's levels, with the range that this one broker supports."""
    fields = {"client_software_name": "failsafe.kafka", "client_software_version": "1"}
    reply = cluster.call(node, DESCRIBE_FEATURES, fields)
    if reply.error_code:
        raise ClusterError(f"Cannot read the features: {codes.explain(reply.error_code)}")
    levels = {item.name: item.max_version_level for item in reply.finalized_features or ()}
    ranges = {item.name: (item.min_version, item.max_version) for item in reply.supported_features or ()}
    return {
        name: Feature(levels.get(name, 0), *ranges.get(name, (0, levels.get(name, 0))))
        for name in sorted({*levels, *ranges})
    }


def read_features(cluster: Cluster) -> dict[str, Feature]:
    return read_consistent(
        cluster,
        "the features",
        lambda node: features_at(cluster, node),
        lambda features: {name: feature.level for name, feature in features.items() if feature.level},
    )


def update_features(
    cluster: Cluster,
    levels: Mapping[str, tuple[int, int]],
    *,
    unsafe: Collection[str] = (),
    validate_only: bool = False,
) -> dict[str, ItemResult[Any]]:
    """`levels` has the old and the new. They go in one request, since features depend on each other."""
    updates = [
        {
            "feature": name,
            "max_version_level": new,
            "upgrade_type": _UPGRADE if new > old else _UNSAFE_DOWNGRADE if name in unsafe else _SAFE_DOWNGRADE,
        }
        for name, (old, new) in levels.items()
    ]
    fields = {"timeout_ms": cluster.timeout_ms, "feature_updates": updates, "validate_only": validate_only}
    whole = ask_controller(cluster, UPDATE_FEATURES.validating(validate_only), fields)
    outcomes: dict[str, ItemResult[Any]] = dict.fromkeys(levels, whole._replace(value=None))
    # Before Kafka 4.0 each feature has its own outcome.
    for item in getattr(whole.value, "results", None) or ():
        if item.error_code:
            outcomes[item.feature] = ItemResult(item.error_code, item.error_message)
    return outcomes
