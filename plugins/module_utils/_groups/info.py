"""kafka_consumer_group_info: groups with their members, positions and lag."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from .._api.groups.listing import GROUP_NOT_FOUND
from .._api.groups.members import read_members
from .._api.groups.offsets import Positions, read_positions
from .._api.groups.readers import group_problem
from .._api.offsets import read_ranges
from .._api.topics import list_topics, select_topics
from .._client.cluster import Cluster
from .._engine.session import Session
from .._errors import ClusterError, listed, raise_all
from .._model.groups import Group, Member
from .._model.topics import NO_LEADER, LogRanges, TopicPartition
from .._options.params import Params
from .._options.selection import Selection
from .._protocol.codes import ItemResult
from .select import GroupChoice


def query_groups(session: Session, params: Params) -> Mapping[str, object]:
    choice = GroupChoice.from_params(params, all_by_default=True)
    by_topic = any(params[option] is not None for option in ("topics", "pattern", "exclude"))
    selection = Selection.from_params(params) if by_topic else None
    cluster = session.cluster
    topics = select_topics(cluster, selection).keys() if selection else None
    chosen = choice.read(cluster)
    states = params["states"]
    groups = {
        name: group
        for name, group in chosen.groups.items()
        if choice.type in (None, group.type) and (states is None or group.state in states)
    }
    described = read_members(cluster, groups.values() if params["members"] or by_topic else ())
    found = read_positions(cluster, groups.values() if params["offsets"] or by_topic else ())
    outcomes: list[tuple[str, ItemResult[Any]]] = [*described.items(), *found.items()]
    unreadable = {
        name: group_problem("describe", name, outcome)
        for name, outcome in outcomes
        if outcome.code not in (0, GROUP_NOT_FOUND)
    }
    raise_all((problem for name, problem in unreadable.items() if name in choice.names), ClusterError)
    groups |= {name: outcome.value for name, outcome in described.items() if outcome.value}
    positions = {
        name: {key: item for key, item in (outcome.value or {}).items() if topics is None or key.topic in topics}
        for name, outcome in found.items()
    }
    if topics is not None:
        groups = {name: group for name, group in groups.items() if positions[name] or group.live_topics & topics}
    ranges = _ranges(session, cluster, {key for name in groups if params["offsets"] for key in positions[name]})
    gaps = [*filter(None, [chosen.unreadable_reason]), *unreadable.values()]
    if gaps:
        session.warn(f"The answer may be incomplete. {listed(gaps, '. ')}")

    def entry(group: Group) -> dict[str, Any]:
        fields = {field: getattr(group, field) for field in ("name", "type", "state", "coordinator", "protocol_type")}
        if params["members"] and described[group.name].value:
            fields |= {"assignor": group.assignor or None, "members": list(map(_member, group.members))}
        if params["offsets"] and not found[group.name].code:
            offsets = _offsets(group, positions[group.name], ranges)
            lags = [item["lag"] for item in offsets]
            fields |= {"offsets": offsets, "lag": None if None in lags else sum(lags)}
        return fields

    return {"groups": list(map(entry, groups.values())), "absent": chosen.absent, "complete": not gaps}


def _ranges(session: Session, cluster: Cluster, keys: Collection[TopicPartition]) -> LogRanges:
    """Without offline partitions: that is when an operator most needs the rest."""
    topics = list_topics(cluster, sorted({key.topic for key in keys})).topics
    leaders = {
        TopicPartition(name, item.id): item.leader for name, topic in topics.items() for item in topic.partitions
    }
    if offline := sorted(key for key in keys if leaders.get(key) == NO_LEADER):
        session.warn(f"The lag is unknown in {listed(offline)}: no leader")
    return read_ranges(cluster, [key for key in keys if leaders.get(key, NO_LEADER) != NO_LEADER])


def _member(member: Member) -> dict[str, Any]:
    return {
        "id": member.id,
        "instance_id": member.instance_id,
        "client_id": member.client_id,
        "host": member.host.removeprefix("/"),
        "topics": None if member.topics is None else sorted(member.topics),
        "assignment": [key.as_result() for key in member.assignment],
    }


def _offsets(group: Group, positions: Positions, ranges: LogRanges) -> list[dict[str, Any]]:
    owners = {key: member.id for member in group.members for key in member.assignment}
    entries = []
    for key, (offset, metadata) in sorted(positions.items()):
        log = ranges.get(key)
        entries.append(
            {
                **key.as_result(),
                "offset": offset,
                "start_offset": log and log.start,
                "end_offset": log and log.end,
                "lag": log and max(log.end - max(offset, log.start), 0),
                "expired": log and max(log.start - offset, 0),
                "metadata": metadata,
                "member": owners.get(key),
            }
        )
    return entries
