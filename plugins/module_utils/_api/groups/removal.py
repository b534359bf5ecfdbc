"""Removing groups, their positions and their members."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from ..._client.cluster import Cluster
from ..._client.routing import by_topic, send_sharded, to_coordinators
from ..._model.groups import GroupPartition, Member
from ..._model.topics import TopicPartition
from ..._protocol import codes
from ..._protocol.codes import ItemResult
from ..._protocol.messages import Api, Fields
from ..._protocol.schemas import Schema
from .listing import GROUP_NOT_FOUND
from .members import GROUPS_A_REQUEST
from .offsets import for_each_group, partition_codes

DELETE_GROUPS = Api("DeleteGroups", 0, 2, writes=True)
OFFSET_DELETE = Api("OffsetDelete", 0, 0, writes=True)
LEAVE_GROUP = Api("LeaveGroup", 3, 4)
REMOVE_MEMBERS = LEAVE_GROUP._replace(writes=True)
DELETE_SHARE_OFFSETS = Api(
    "DeleteShareGroupOffsets",
    0,
    0,
    "4.1",
    writes=True,
    schema=Schema(
        92,
        "group_id:string topics:[]{topic_name:string}",
        "throttle_time_ms:int32 error_code:int16 error_message:string? "
        "responses:[]{topic_name:string topic_id:uuid error_code:int16 error_message:string?}",
    ),
)


def delete_groups(cluster: Cluster, names: Iterable[str]) -> dict[str, ItemResult[None]]:
    """Of any type. Already gone is what we wanted; a retry after a lost reply ends that way."""
    return send_sharded(
        cluster,
        DELETE_GROUPS,
        names,
        route=to_coordinators(),
        request=lambda chunk: {"groups_names": list(chunk)},
        outcomes=lambda reply, chunk: (
            (item.group_id, ItemResult(0 if item.error_code == GROUP_NOT_FOUND else item.error_code))
            for item in reply.results
        ),
        most=GROUPS_A_REQUEST,
    )


def delete_positions(
    cluster: Cluster, partitions: Mapping[str, Collection[TopicPartition]]
) -> dict[GroupPartition, ItemResult[None]]:
    def request(name: str) -> Fields:
        topics = [
            {"name": topic, "partitions": [{"partition_index": key.partition} for key in keys]}
            for topic, keys in by_topic(partitions[name]).items()
        ]
        return {"group_id": name, "topics": topics}

    return for_each_group(
        cluster, OFFSET_DELETE, partitions, request, lambda reply, name: partition_codes(reply.topics)
    )


def delete_share_positions(
    cluster: Cluster, partitions: Mapping[str, Collection[TopicPartition]]
) -> dict[GroupPartition, ItemResult[None]]:
    """Kafka removes the whole topics that these partitions belong to."""

    def answers(reply: Any, name: str) -> Iterable[tuple[TopicPartition, int]]:
        topics = by_topic(partitions[name])
        return ((key, item.error_code) for item in reply.responses for key in topics[item.topic_name])

    return for_each_group(
        cluster,
        DELETE_SHARE_OFFSETS,
        partitions,
        lambda name: {"group_id": name, "topics": [{"topic_name": topic} for topic in by_topic(partitions[name])]},
        answers,
    )


def remove_members(cluster: Cluster, members: Mapping[str, Collection[Member]]) -> dict[str, ItemResult[None]]:
    """From classic and consumer groups. A member that has left meanwhile is no error."""

    def request(names: Sequence[str]) -> Fields:
        leaving = [{"member_id": item.id, "group_instance_id": item.instance_id} for item in members[names[0]]]
        return {"group_id": names[0], "members": leaving}

    def outcomes(reply: Any, names: Sequence[str]) -> Iterable[tuple[str, ItemResult[None]]]:
        failures = {item.error_code for item in reply.members} - {0, codes.UNKNOWN_MEMBER_ID}
        yield names[0], ItemResult(reply.error_code or min(failures, default=0))

    return send_sharded(
        cluster, REMOVE_MEMBERS, members, route=to_coordinators(), request=request, outcomes=outcomes, most=1
    )
