"""Classic, KIP-848, share and streams groups: who reads some topics, and where named groups stand."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from ..._client.cluster import Cluster
from ..._errors import ClusterError, listed, raise_all
from ..._model.groups import Group, GroupPartition, Position
from ..._model.readers import Reader, Readers
from ..._model.topics import TopicPartition
from ..._protocol import codes
from ..._protocol.codes import ItemResult
from ..._runtime.backoff import Backoff
from .listing import GROUP_NOT_FOUND, forbidden_groups, list_groups, listing_unreadable_reason
from .members import read_members
from .offsets import Positions, commit_positions, commit_share_positions, read_positions

NON_EMPTY_GROUP = 68
HAS_MEMBERS = frozenset({codes.UNKNOWN_MEMBER_ID, codes.REBALANCE_IN_PROGRESS, NON_EMPTY_GROUP})
"""What a change to a group with live members gets."""
_SUBSCRIBED_TO_TOPIC = 86
_SECONDS_TO_AWAIT_A_REBALANCE = 10.0


def group_problem(doing: str, group: str, outcome: ItemResult[Any], right: str = "describe") -> str:
    """Words for a bad outcome. `doing` reads like "describe" or "move"."""
    return f"Cannot {doing} group {group}: {group_cause(group, outcome, right)}"


def group_cause(group: str, outcome: ItemResult[Any], right: str) -> str:
    if outcome.code == codes.GROUP_AUTHORIZATION_FAILED:
        why = codes.missing_right(right, "group", group)
    elif outcome.code == codes.TOPIC_AUTHORIZATION_FAILED:
        on_topics = "describe" if right == "describe" else "read"
        why = f"not authorized: the caller needs an ACL that allows {on_topics} on each of its topics"
    elif outcome.code == GROUP_NOT_FOUND:
        why = outcome.message or "there is no such group"
    elif outcome.code in HAS_MEMBERS or outcome.code == _SUBSCRIBED_TO_TOPIC:
        why = "it has live members. Stop them first"
    else:
        why = outcome.explanation
    return why


def list_user_groups(cluster: Cluster) -> dict[str, Group]:
    """Without the journal's leases."""
    lease_prefix = cluster.settings.journal_topic
    return {name: group for name, group in list_groups(cluster).items() if not name.startswith(lease_prefix)}


def read_readers(cluster: Cluster, topics: Collection[str], *, members: bool = True, offsets: bool = True) -> Readers:
    """Every group with a position in these topics, or with live members on them. Raises if a broker is silent."""
    wanted = frozenset(topics)
    if not wanted or not (members or offsets):
        return Readers()
    groups = list_user_groups(cluster)
    live = read_members(cluster, (group for group in groups.values() if members and group.state != "empty"))
    vague = {name for name, outcome in live.items() if outcome.value and outcome.value.hides_its_topics}
    groups.update((name, outcome.value) for name, outcome in live.items() if outcome.value)
    found = read_positions(cluster, (group for name, group in groups.items() if offsets or name in vague))
    # A rebalancing group reads the topics in which it has committed. One that never has must be waited for.
    unknown = _await_topics(cluster, groups, [name for name in vague if not found[name].value])
    unreadable = [listing_unreadable_reason(cluster), *_unreadable([*live.items(), *found.items()])]
    if unknown:
        unreadable.append(f"Kafka does not say what group {listed(unknown)} reads until it has finished rebalancing")
    readers = []
    for name, group in groups.items():
        positions = (found[name].value if name in found else None) or {}
        here = {key: position.offset for key, position in sorted(positions.items()) if key.topic in wanted}
        live_topics = group.live_topics & wanted | {key.topic for key in here if group.hides_its_topics}
        if live_topics or here:
            readers.append(Reader(name, group.type, live_topics, here if offsets else {}))
    return Readers(tuple(readers), listed(filter(None, unreadable), "; ") or None)


def _await_topics(cluster: Cluster, groups: dict[str, Group], names: list[str]) -> list[str]:
    """Describe these anew, into `groups`, until they say what they read. Returns those that still do not."""
    for _attempt in Backoff(min(cluster.settings.timeout, _SECONDS_TO_AWAIT_A_REBALANCE)):
        for name, outcome in read_members(cluster, [groups[name] for name in names]).items():
            if outcome.value or outcome.code == GROUP_NOT_FOUND:
                groups[name] = outcome.value or groups[name]._replace(members=())
        names = [name for name in names if groups[name].hides_its_topics]
        if not names:
            break
    return sorted(names)


def _unreadable(outcomes: Iterable[tuple[str, ItemResult[Any]]]) -> list[str]:
    """The groups that we may not, or cannot ever, look into. Any other failure is raised."""
    bad = {
        group_problem("describe", name, item): item.code
        for name, item in outcomes
        if item.code not in (0, GROUP_NOT_FOUND)
    }
    lasting = codes.FORBIDDEN | {codes.UNSUPPORTED_VERSION}
    raise_all((problem for problem, code in bad.items() if code not in lasting), ClusterError)
    return list(bad)


def find_groups(cluster: Cluster, names: Iterable[str]) -> dict[str, ItemResult[Group]]:
    """Type and state, without members. GROUP_NOT_FOUND means absent; a hidden group is GROUP_AUTHORIZATION_FAILED."""
    wanted = list(dict.fromkeys(names))
    groups = list_groups(cluster) if wanted else {}
    hidden = forbidden_groups(cluster, [name for name in wanted if name not in groups])
    return {
        name: ItemResult(0, None, groups[name])
        if name in groups
        else ItemResult(codes.GROUP_AUTHORIZATION_FAILED if name in hidden else GROUP_NOT_FOUND)
        for name in wanted
    }


def describe_groups(cluster: Cluster, names: Iterable[str]) -> dict[str, ItemResult[Group]]:
    """As `find_groups`, with members."""
    found = find_groups(cluster, names)
    return found | read_members(cluster, (outcome.value for outcome in found.values() if outcome.value))


def read_group_offsets(cluster: Cluster, names: Iterable[str]) -> dict[str, ItemResult[Positions]]:
    """Every position of each group, whatever its type. The codes are those of `find_groups`."""
    found = find_groups(cluster, names)
    positions = read_positions(cluster, (outcome.value for outcome in found.values() if outcome.value))
    return {name: positions.get(name) or ItemResult(outcome.code) for name, outcome in found.items()}


def commit_offsets(
    cluster: Cluster,
    offsets: Mapping[str, Mapping[TopicPartition, int | Position]],
    *,
    share_groups: Collection[str] = (),
) -> dict[GroupPartition, ItemResult[None]]:
    """Place idle groups, creating those that do not exist. A live one gets a code in HAS_MEMBERS.

    Kafka takes any offset, inside the log or not, and one group a request.
    """
    positions = {
        name: {key: Position(value) if isinstance(value, int) else value for key, value in wanted.items()}
        for name, wanted in offsets.items()
        if wanted
    }
    shared = {name: positions.pop(name) for name in share_groups if name in positions}
    return commit_positions(cluster, positions) | commit_share_positions(cluster, shared)
