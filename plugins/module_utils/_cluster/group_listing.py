"""Which groups exist, of which type, and on which coordinator."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from .._model.errors import ClusterError, listed
from .._model.groups import CLASSIC, Group
from . import codes
from .acls import read_cluster_rights
from .cluster import METADATA, Cluster
from .codes import Outcome
from .connection import Unreachable
from .protocol import Api
from .routing import Route, to_coordinators
from .threads import in_parallel

LIST_GROUPS = Api("ListGroups", 4, 5)
DESCRIBE_GROUPS = Api("DescribeGroups", 5, 5)
NOT_COORDINATOR = 16
GROUP_NOT_FOUND = 69
_OFFSETS_TOPIC = {"topics": [{"name": "__consumer_offsets"}], "allow_auto_topic_creation": False}
# Ids that nobody uses. Their Java hash codes are consecutive, so they fall on 200 partitions of the offsets topic.
_PROBES = [f"7f3a-no-such-group-{chr(0x100 + index)}" for index in range(200)]


class _NotYet(Exception):
    """The list would be short just now."""


def state_name(state: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", state).lower()


def list_groups(cluster: Cluster) -> dict[str, Group]:
    """The groups that the caller is shown, without their members. Fails unless every coordinator answers."""
    failure = ""
    for _attempt in cluster.patience():
        try:
            replies = in_parallel(lambda node: _groups_at(cluster, node), _coordinators(cluster))
        except (Unreachable, _NotYet) as error:
            failure = str(error)
            continue
        return dict(sorted((group.name, group) for groups in replies for group in groups))
    raise ClusterError(f"Cannot list the groups within {cluster.settings.timeout:g} s (the timeout option). {failure}")


def _groups_at(cluster: Cluster, node: int) -> list[Group]:
    reply = cluster.call(node, LIST_GROUPS, {})
    if reply.error_code:
        kind = _NotYet if reply.error_code in codes.PASSING else ClusterError
        raise kind(f"Broker {node} does not list its groups: {codes.explain(reply.error_code)}")
    return [
        Group(
            entry.group_id,
            (getattr(entry, "group_type", "") or CLASSIC).lower(),
            state_name(entry.group_state),
            node,
            entry.protocol_type,
        )
        for entry in reply.groups
        if entry.group_state != "Dead"
    ]


def _coordinators(cluster: Cluster) -> list[int]:
    """The brokers to ask. None of them says a word about the groups of an offline partition, so look for one."""
    reply = cluster.ask(METADATA, _OFFSETS_TOPIC)
    cluster.learn(reply)
    (topic,) = reply.topics
    offline = sorted(item.partition_index for item in topic.partitions if item.leader_id not in cluster.brokers)
    if offline:
        raise _NotYet(f"Some groups have no coordinator: partitions {listed(offline)} of {topic.name} are offline")
    nodes = list(cluster.brokers)
    if topic.error_code == codes.TOPIC_AUTHORIZATION_FAILED:
        answers = in_parallel(lambda node: _probe(cluster.call(node, DESCRIBE_GROUPS, {"groups": _PROBES})), nodes)
        orphans = [name for name in _PROBES if all(answer.get(name) == NOT_COORDINATOR for answer in answers)]
        # No coordinator at all is how a cluster looks before its first group.
        if orphans and any(0 in answer.values() for answer in answers):
            raise _NotYet(f"Some groups have no coordinator: a partition of {topic.name} is offline")
    return nodes


def _probe(reply: Any) -> dict[str, int]:
    return {entry.group_id: entry.error_code for entry in reply.groups}


def forbidden_groups(cluster: Cluster, names: Collection[str]) -> set[str]:
    """Those that the caller may not describe, whether or not they exist.

    Any broker checks the right first. Asking for their coordinators would create the offsets topic.
    """
    answers = _probe(cluster.ask(DESCRIBE_GROUPS, {"groups": list(names)})) if names else {}
    return {name for name, code in answers.items() if code in codes.FORBIDDEN}


def listing_blind_spot(cluster: Cluster) -> str | None:
    """Why Kafka may leave groups out of the list, as it does without a word."""
    if "describe" in (read_cluster_rights(cluster) or ()) or not forbidden_groups(cluster, _PROBES[:1]):
        return None
    return f"Kafka lists only the groups that the caller may describe: {codes.missing_right('describe', 'group', '*')}"


def to_listed_coordinators(groups: Mapping[str, Group]) -> Route[str]:
    """Go where the listing found each group, which spares an old cluster one FindCoordinator a group."""
    look_up = to_coordinators()

    def route(cluster: Cluster, keys: Sequence[str], attempt: int) -> Mapping[str, int | Outcome[Any]]:
        known = {} if attempt else {name: groups[name].coordinator for name in keys if name in groups}
        unknown = [name for name in keys if name not in known]
        return {**known, **(look_up(cluster, unknown, attempt) if unknown else {})}

    return route


def by_type(groups: Iterable[Group]) -> dict[str, dict[str, Group]]:
    kinds: dict[str, dict[str, Group]] = {}
    for group in groups:
        kinds.setdefault(group.type, {})[group.name] = group
    return kinds
