"""Asking every coordinator for a list. None says a word about what an offline partition holds, so we look for one."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from .._errors import ClusterError, listed
from .._protocol import codes
from .._protocol.messages import Api, Fields
from .._runtime.threads import in_parallel
from .cluster import METADATA, Cluster, metadata_request
from .connection import Unreachable

NOT_COORDINATOR = 16
# Their Java hash codes are consecutive, so they fall on 200 partitions of a state topic.
UNUSED_IDS = [f"7f3a-nobody-uses-this-{chr(0x100 + index)}" for index in range(200)]


class Coordinated(NamedTuple):
    """Groups, or transactions."""

    noun: str
    state_topic: str
    probe: Callable[[Cluster, int, Sequence[str]], Mapping[str, int]]
    """The error codes with which one broker describes some ids."""


class _NotYet(Exception):
    """The list would be short just now."""


def list_everywhere(cluster: Cluster, kind: Coordinated, api: Api, fields: Fields) -> dict[int, Any]:
    """Each broker's reply. Fails unless they are, between them, the whole list."""

    def reply_of(node: int) -> Any:
        reply = cluster.call(node, api, fields)
        if reply.error_code:
            failure = _NotYet if reply.error_code in codes.PASSING else ClusterError
            raise failure(f"Broker {node} does not list its {kind.noun}: {codes.explain(reply.error_code)}")
        return reply

    failure = ""
    for _attempt in cluster.backoff():
        try:
            nodes = _brokers_that_cover_all(cluster, kind)
            return dict(zip(nodes, in_parallel(reply_of, nodes), strict=True))
        except (Unreachable, _NotYet) as error:
            failure = str(error)
    seconds = cluster.settings.timeout
    raise ClusterError(f"Cannot list the {kind.noun} within {seconds:g} s (the timeout option). {failure}")


def _brokers_that_cover_all(cluster: Cluster, kind: Coordinated) -> list[int]:
    reply = cluster.ask(METADATA, metadata_request([kind.state_topic]))
    cluster.learn(reply)
    (topic,) = reply.topics
    offline = sorted(item.partition_index for item in topic.partitions if item.leader_id not in cluster.brokers)
    if offline:
        raise _NotYet(f"Some have no coordinator: partitions {listed(offline)} of {topic.name} are offline")
    nodes = list(cluster.brokers)
    if topic.error_code == codes.TOPIC_AUTHORIZATION_FAILED:
        answers = in_parallel(lambda node: kind.probe(cluster, node, UNUSED_IDS), nodes)
        orphans = [name for name in UNUSED_IDS if all(answer.get(name) == NOT_COORDINATOR for answer in answers)]
        # No coordinator at all is how a cluster looks before it has made the topic.
        if 0 < len(orphans) < len(UNUSED_IDS):
            raise _NotYet(f"Some have no coordinator: a partition of {topic.name} is offline")
    return nodes
