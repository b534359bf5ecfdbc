"""Who is in a group. Each type has a request of its own, and the others call a live group dead."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..._client.cluster import Cluster
from ..._client.routing import send_sharded
from ..._model.groups import CLASSIC, CONSUMER, SHARE, STREAMS, Group, Member
from ..._model.topics import TopicPartition
from ..._protocol import codes
from ..._protocol.codes import ItemResult
from ..._protocol.messages import Api
from ..._protocol.schemas import Schema
from .listing import DESCRIBE_GROUPS, GROUP_NOT_FOUND, by_type, list_groups, state_name, to_listed_coordinators

GROUPS_A_REQUEST = 1000

_REQUEST = "group_ids:[]string include_authorized_operations:bool"
_ASSIGNMENT = "{topic_partitions:[]{topic_id:uuid topic_name:string partitions:[]int32}}"
_PAIRS = "[]{key:string value:string}"
_STREAMS_TOPICS = f"[]{{name:string partitions:int32 replication_factor:int16 topic_configs:{_PAIRS}}}"
_TASK_OFFSETS = "[]{subtopology_id:string partition:int32 offset:int64}"
_TASK_IDS = "[]{subtopology_id:string partitions:[]int32}"
_TASKS = f"{{active_tasks:{_TASK_IDS} standby_tasks:{_TASK_IDS} warmup_tasks:{_TASK_IDS}}}"


def _describing(name: str, key: int, version: int, since: str, *, group: str, member: str) -> Api:
    reply = (
        "throttle_time_ms:int32 groups:[]{error_code:int16 error_message:string? group_id:string group_state:string "
        f"group_epoch:int32 assignment_epoch:int32 {group} members:[]{{{member}}} authorized_operations:int32}}"
    )
    return Api(name, version, version, since, schema=Schema(key, _REQUEST, reply))


CONSUMER_GROUP_DESCRIBE = _describing(
    "ConsumerGroupDescribe",
    69,
    0,
    "4.0",
    group="assignor_name:string",
    member="member_id:string instance_id:string? rack_id:string? member_epoch:int32 client_id:string "
    "client_host:string subscribed_topic_names:[]string subscribed_topic_regex:string? "
    f"assignment:{_ASSIGNMENT} target_assignment:{_ASSIGNMENT}",
)
SHARE_GROUP_DESCRIBE = _describing(
    "ShareGroupDescribe",
    77,
    1,
    "4.1",
    group="assignor_name:string",
    member="member_id:string rack_id:string? member_epoch:int32 client_id:string client_host:string "
    f"subscribed_topic_names:[]string assignment:{_ASSIGNMENT}",
)
STREAMS_GROUP_DESCRIBE = _describing(
    "StreamsGroupDescribe",
    89,
    0,
    "4.2",
    group="topology:{epoch:int32 subtopologies:[]{subtopology_id:string source_topics:[]string "
    f"repartition_sink_topics:[]string state_changelog_topics:{_STREAMS_TOPICS} "
    f"repartition_source_topics:{_STREAMS_TOPICS}}}?}}?",
    member="member_id:string member_epoch:int32 instance_id:string? rack_id:string? client_id:string "
    "client_host:string topology_epoch:int32 process_id:string user_endpoint:{host:string port:uint16}? "
    f"client_tags:{_PAIRS} task_offsets:{_TASK_OFFSETS} task_end_offsets:{_TASK_OFFSETS} "
    f"assignment:{_TASKS} target_assignment:{_TASKS} is_classic:bool",
)


def _consumer_protocol(blob: bytes, *, partitions: bool) -> dict[str, tuple[int, ...]]:
    """The list of topics that every version of a classic consumer's subscription and assignment begins with."""
    topics = {}
    (count,) = struct.unpack_from(">i", blob, 2)
    at = 6
    for _topic in range(count):
        (length,) = struct.unpack_from(">H", blob, at)
        name = bytes(blob[at + 2 : at + 2 + length]).decode()
        at += 2 + length
        ids: tuple[int, ...] = ()
        if partitions:
            ids = struct.unpack_from(f">{struct.unpack_from('>I', blob, at)[0]}i", blob, at + 4)
            at += 4 + 4 * len(ids)
        topics[name] = ids
    return topics


def _classic_member(group: Any, entry: Any) -> Member:
    member = Member(entry.member_id, entry.group_instance_id, entry.client_id, entry.client_host, frozenset())
    if group.protocol_type != "consumer":
        return member
    try:
        subscribed = _consumer_protocol(entry.member_metadata, partitions=False)
        assigned = _consumer_protocol(entry.member_assignment, partitions=True) if entry.member_assignment else {}
    except (struct.error, UnicodeDecodeError):
        return member._replace(topics=None)
    assignment = sorted(TopicPartition(topic, number) for topic, ids in assigned.items() for number in ids)
    return member._replace(topics=frozenset({*subscribed, *assigned}), assignment=tuple(assignment))


def _subscribing_member(group: Any, entry: Any) -> Member:
    held = entry.assignment.topic_partitions
    # A subscription by regular expression shows only in what is assigned, or about to be.
    coming = getattr(entry, "target_assignment", entry.assignment).topic_partitions
    topics = frozenset({*entry.subscribed_topic_names, *(item.topic_name for item in (*held, *coming))})
    assignment = sorted(TopicPartition(item.topic_name, number) for item in held for number in item.partitions)
    instance_id = getattr(entry, "instance_id", None)
    return Member(entry.member_id, instance_id, entry.client_id, entry.client_host, topics, tuple(assignment))


def _streams_member(group: Any, entry: Any) -> Member:
    parts = group.topology.subtopologies if group.topology else None
    sources = {
        part.subtopology_id: [*part.source_topics, *(topic.name for topic in part.repartition_source_topics)]
        for part in parts or ()
    }
    changelogs = [topic.name for part in parts or () for topic in part.state_changelog_topics]
    topics = frozenset(changelogs).union(*sources.values()) if parts is not None else None
    assignment = sorted(
        TopicPartition(topic, number)
        for task in entry.assignment.active_tasks
        for topic in sources.get(task.subtopology_id, ())
        for number in task.partitions
    )
    return Member(entry.member_id, entry.instance_id, entry.client_id, entry.client_host, topics, tuple(assignment))


_DESCRIBERS: dict[str, tuple[Api, str, Callable[[Any, Any], Member]]] = {
    CLASSIC: (DESCRIBE_GROUPS, "groups", _classic_member),
    CONSUMER: (CONSUMER_GROUP_DESCRIBE, "group_ids", _subscribing_member),
    SHARE: (SHARE_GROUP_DESCRIBE, "group_ids", _subscribing_member),
    STREAMS: (STREAMS_GROUP_DESCRIBE, "group_ids", _streams_member),
}


def read_members(cluster: Cluster, groups: Iterable[Group]) -> dict[str, ItemResult[Group]]:
    """Add the members to listed groups. One that has gone since is GROUP_NOT_FOUND."""
    results: dict[str, ItemResult[Group]] = {}
    for kind, alike in by_type(groups).items():
        results.update(_describe(cluster, kind, alike))
    gone = [name for name, outcome in results.items() if outcome.code == GROUP_NOT_FOUND]
    if gone:
        # Or it has changed its type, as a classic group does when its first KIP-848 member joins.
        listing = list_groups(cluster)
        for kind, alike in by_type(listing[name] for name in gone if name in listing).items():
            results.update(_describe(cluster, kind, alike))
    return results


def _describe(cluster: Cluster, kind: str, groups: dict[str, Group]) -> dict[str, ItemResult[Group]]:
    if kind not in _DESCRIBERS or not cluster.supports(_DESCRIBERS[kind][0]):
        return dict.fromkeys(
            groups, ItemResult(codes.UNSUPPORTED_VERSION, f"This cluster's {kind} groups are unknown to us")
        )
    api, field, member = _DESCRIBERS[kind]

    def outcomes(reply: Any, names: Sequence[str]) -> Iterable[tuple[str, ItemResult[Group]]]:
        for entry in reply.groups:
            code = entry.error_code or (GROUP_NOT_FOUND if entry.group_state == "Dead" else 0)
            if code:
                yield entry.group_id, ItemResult(code)
                continue
            group = groups[entry.group_id]._replace(
                state=state_name(entry.group_state),
                assignor=entry.protocol_data if kind == CLASSIC else getattr(entry, "assignor_name", ""),
                members=tuple(sorted((member(entry, item) for item in entry.members), key=lambda item: item.id)),
            )
            yield entry.group_id, ItemResult(0, None, group)

    return send_sharded(
        cluster,
        api,
        groups,
        route=to_listed_coordinators(groups),
        request=lambda names: {field: list(names)},
        outcomes=outcomes,
        most=GROUPS_A_REQUEST,
    )
