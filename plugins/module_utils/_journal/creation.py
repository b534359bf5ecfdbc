"""Finding a form of the journal's topic that the cluster takes. All that it needs is compaction."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._api.topics import BROKER_DEFAULT, NewTopic, create_topics
from .._client.cluster import Cluster
from .._protocol import codes
from .._protocol.codes import ItemResult

_COMPACTED = {"cleanup.policy": "compact"}
# Where new topics are tiered by default, that excludes compaction.
_UNTIERED = {**_COMPACTED, "remote.storage.enable": "false"}
# These keep it small, and so quick to read.
_PREFERRED = {
    "segment.ms": "3600000",
    "segment.bytes": "4194304",
    "min.compaction.lag.ms": "600000",
    "delete.retention.ms": "3600000",
    "max.message.bytes": "2097152",
    "compression.type": "uncompressed",
}
_REFUSED_FORM = codes.REFUSED_CONFIG | {codes.INVALID_REPLICATION_FACTOR}


def acceptable_journal(cluster: Cluster, name: str) -> tuple[NewTopic, ItemResult[Any]]:
    """The best topic that passes `validate_only`, and Kafka's answer. If none passes, the plainest. Writes nothing."""

    def ask(factor: int, config: Mapping[str, str]) -> tuple[NewTopic, ItemResult[Any]]:
        topic = NewTopic(name, 1, factor, config)
        return topic, create_topics(cluster, [topic], validate_only=True)[name]

    usual_factor = min(len(cluster.brokers), 3)
    topic, outcome = ask(usual_factor, {**_COMPACTED, **_PREFERRED})
    if outcome.code not in _REFUSED_FORM:
        return topic, outcome
    # A service may show fewer brokers than it has, or insist on one factor.
    factors = dict.fromkeys((usual_factor, BROKER_DEFAULT, 3, 2, 1))
    refusals = []
    for factor, config in ((factor, config) for factor in factors for config in (_COMPACTED, _UNTIERED)):
        topic, outcome = ask(factor, config)
        if outcome.code not in _REFUSED_FORM:
            break
        refusals.append((topic, outcome))
    else:
        return refusals[0]
    for key, value in _PREFERRED.items():
        better, answer = ask(topic.replication_factor, {**topic.config, key: value})
        if not answer.code:
            topic = better
    return topic, outcome
