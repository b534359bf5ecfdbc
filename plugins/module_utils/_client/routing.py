"""Sending many items to the brokers in charge of them, in bulk, with retries. Written once for every request."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from .._errors import ClusterError, TopicGoneError, raise_all
from .._model.topics import NO_LEADER, TopicPartition
from .._protocol import codes
from .._protocol.codes import ItemResult
from .._protocol.messages import Api, Fields
from .._runtime.threads import in_parallel
from .cluster import ANY_BROKER, METADATA, Cluster, metadata_request
from .connection import Unreachable
from .debug_log import counted_errors, log

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

Route = Callable[[Cluster, Sequence[Key], int], Mapping[Key, "int | ItemResult[Any]"]]
"""Gives each key its broker, or the reason why it has none. The last argument counts earlier attempts."""

FIND_COORDINATOR = Api("FindCoordinator", 1, 4)
GROUP, TRANSACTION = 0, 1
# The controller refuses a request that makes over 10,000 metadata records.
CONTROLLER_RECORDS = 9000
# Never tried again, unlike the same answer from a broker that has yet to hear of a new topic.
_DELETED: ItemResult[Any] = ItemResult(codes.UNKNOWN_TOPIC, "The topic has been deleted")


def send_sharded(
    cluster: Cluster,
    api: Api,
    keys: Iterable[Key],
    *,
    route: Route[Key],
    request: Callable[[Sequence[Key]], Fields],
    outcomes: Callable[[Any, Sequence[Key]], Iterable[tuple[Key, ItemResult[Value]]]],
    most: int = CONTROLLER_RECORDS,
    weight: Callable[[Key], int] = lambda key: 1,
    retry_on: Collection[int] = codes.PASSING,
) -> dict[Key, ItemResult[Value]]:
    """Return an outcome for every key. Those in `retry_on` are sent again until `timeout` passes without progress.

    A request whose reply is lost counts as NETWORK_EXCEPTION, so by default it is sent again.
    """

    def send(shard: tuple[int, list[Key]]) -> dict[Key, ItemResult[Value]]:
        node, node_keys = shard
        answered: dict[Key, ItemResult[Value]] = {}
        parts = list(chunks(node_keys, most, weight))
        # A broker shows a change only once it has carried out those before, so the short chunk is better first.
        for chunk in [*parts[-1:], *parts[:-1]] if route is to_controller else parts:
            try:
                answered.update(outcomes(cluster.call(node, api, request(chunk)), chunk))
            except Unreachable as error:
                lost: ItemResult[Value] = ItemResult(codes.NETWORK_EXCEPTION, str(error))
                return dict.fromkeys(node_keys, lost) | answered
        skipped: ItemResult[Value] = ItemResult(codes.UNKNOWN_SERVER_ERROR, f"The reply to {api.name} left it out")
        return {key: answered.get(key, skipped) for key in node_keys}

    results: dict[Key, ItemResult[Value]] = {}
    pending = list(dict.fromkeys(keys))
    backoff = cluster.backoff()
    for attempt in backoff:
        shards: defaultdict[int, list[Key]] = defaultdict(list)
        for key, target in (route(cluster, pending, attempt) if pending else {}).items():
            if isinstance(target, ItemResult):
                results[key] = target
            else:
                shards[target].append(key)
        for answers in in_parallel(send, list(shards.items())):
            results.update(answers)
        remaining = [key for key in pending if results[key].code in retry_on and results[key] != _DELETED]
        if not remaining:
            break
        if len(remaining) < len(pending) or results[remaining[0]].code == codes.THROTTLING_QUOTA_EXCEEDED:
            backoff.progressed(len(pending) - len(remaining), len(remaining))
        pending = remaining
        log.debug("%s: retry %d after %s", api.name, attempt + 1, counted_errors(results[key].code for key in pending))
    return results


def chunks(keys: Sequence[Key], most: int, weight: Callable[[Key], int] = lambda key: 1) -> Iterator[list[Key]]:
    chunk: list[Key] = []
    total = 0
    for key in keys:
        if chunk and total + weight(key) > most:
            yield chunk
            chunk, total = [], 0
        chunk.append(key)
        total += weight(key)
    if chunk:
        yield chunk


def values(
    results: Mapping[Key, ItemResult[Value]], problem: Callable[[Key, ItemResult[Value]], str]
) -> dict[Key, Value]:
    """The values of outcomes that must all be good. `problem` words a bad one."""
    bad = {key: outcome for key, outcome in results.items() if outcome.code}
    gone = all(outcome.code in (codes.UNKNOWN_TOPIC, codes.UNKNOWN_TOPIC_ID) for outcome in bad.values())
    raise_all((problem(key, outcome) for key, outcome in bad.items()), TopicGoneError if gone else ClusterError)
    return {key: outcome.value for key, outcome in results.items() if outcome.value is not None}


def by_topic(partitions: Iterable[TopicPartition]) -> dict[str, list[TopicPartition]]:
    grouped: defaultdict[str, list[TopicPartition]] = defaultdict(list)
    for partition in partitions:
        grouped[partition.topic].append(partition)
    return grouped


def to_any_broker(cluster: Cluster, keys: Sequence[Key], attempt: int) -> dict[Key, int]:
    return dict.fromkeys(keys, ANY_BROKER)


def to_broker(node: int) -> Route[Any]:
    def route(cluster: Cluster, keys: Sequence[Key], attempt: int) -> dict[Key, int]:
        if attempt:
            cluster.refresh()
        return dict.fromkeys(keys, node)

    return route


def to_controller(cluster: Cluster, keys: Sequence[Key], attempt: int) -> dict[Key, int]:
    # Under KRaft any broker passes the request on; under ZooKeeper the wrong one says NOT_CONTROLLER.
    if attempt:
        cluster.refresh()
    named = attempt and cluster.controller_id in cluster.responsive_brokers()
    return dict.fromkeys(keys, cluster.controller_id if named else ANY_BROKER)


def to_leaders(
    cluster: Cluster, keys: Sequence[TopicPartition], attempt: int
) -> dict[TopicPartition, int | ItemResult[Any]]:
    refusals: dict[str, int] = {}
    deleted: set[str] = set()
    if attempt or any(key not in cluster.leaders for key in keys):
        refusals = _refresh_leaders(cluster, by_topic(keys), attempt)
        unknown = (key for key in keys if refusals.get(key.topic) == codes.UNKNOWN_TOPIC)
        deleted = _unknown_to_every_broker(cluster, {key.topic for key in unknown if key in cluster.leaders})
    targets: dict[TopicPartition, int | ItemResult[Any]] = {}
    for key in keys:
        leader = cluster.leaders.get(key)
        if key.topic in deleted:
            targets[key] = _DELETED
        elif key.topic in refusals or leader is None:
            targets[key] = ItemResult(refusals.get(key.topic, codes.UNKNOWN_TOPIC))
        elif leader == NO_LEADER:
            targets[key] = ItemResult(codes.LEADER_NOT_AVAILABLE, "The partition is offline: it has no leader")
        else:
            targets[key] = leader
    return targets


def _unknown_to_every_broker(cluster: Cluster, topics: set[str]) -> set[str]:
    """For topics that a broker has described before. That one is among those asked, and only a deletion changes it."""
    if not topics:
        return topics
    for node in list(cluster.brokers):
        try:
            reply = cluster.call(node, METADATA, metadata_request(topics))
        except Unreachable:
            return set()
        if not (topics := {topic.name for topic in reply.topics if topic.error_code == codes.UNKNOWN_TOPIC}):
            break
    return topics


def _refresh_leaders(cluster: Cluster, topics: Iterable[str], attempt: int) -> dict[str, int]:
    """Returns the error codes of the topics that the broker would not describe."""
    fields = metadata_request(topics)
    # Brokers take turns, so that one with stale metadata cannot send us to the old leader for ever.
    brokers = cluster.responsive_brokers() if attempt else []
    node = brokers[attempt % len(brokers)] if brokers else ANY_BROKER
    try:
        reply = cluster.call(node, METADATA, fields)
    except Unreachable:
        node, reply = ANY_BROKER, cluster.ask(METADATA, fields)
    cluster.learn(reply, node)
    return {topic.name: topic.error_code for topic in reply.topics if topic.error_code}


def to_coordinators(key_type: int = GROUP) -> Route[str]:
    """Route group ids, or transactional ids."""

    def route(cluster: Cluster, keys: Sequence[str], attempt: int) -> dict[str, int | ItemResult[Any]]:
        if attempt:
            cluster.refresh()
        if (cluster.version_of(FIND_COORDINATOR) or 0) >= 4:
            reply = cluster.ask(FIND_COORDINATOR, {"key_type": key_type, "coordinator_keys": list(keys)})
            found = {entry.key: entry for entry in reply.coordinators}
        else:
            found = {key: cluster.ask(FIND_COORDINATOR, {"key_type": key_type, "key": key}) for key in keys}
        return {
            key: ItemResult(entry.error_code) if entry.error_code else entry.node_id for key, entry in found.items()
        }

    return route
