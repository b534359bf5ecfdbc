"""Replication throttles, written to the journal before they are set, so that any later run can remove them.

A throttle is a list of replicas on a topic and a rate on each broker. Moves share the rates, so a broker gets its own
back with the last topic that needs it. Hold SUBJECT to change either.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Set
from typing import Any, NamedTuple

from .._api.configs import BROKER, alter_configs, confirm_topic_configs, describe_configs_at, read_topic_configs
from .._api.topics import read_topics
from .._client.cluster import Cluster
from .._client.propagation import confirm
from .._client.routing import values
from .._errors import ClusterError, raise_all
from .._journal.journal import Journal
from .._model.configs import Configs, Edits, list_items, overrides
from .._model.topics import TopicPartition
from .._protocol import codes
from .._runtime.threads import in_parallel

SUBJECT = "replication-throttles"
TOPIC_KIND, BROKER_KIND = "throttle", "throttle-rate"
LEADERS, FOLLOWERS = "leader.replication.throttled.replicas", "follower.replication.throttled.replicas"
NETWORK_RATES = ("leader.replication.throttled.rate", "follower.replication.throttled.rate")
DISK_RATE = "replica.alter.log.dirs.io.max.bytes.per.second"
_OWN_TO_THE_BROKER = 2


class TopicThrottle(NamedTuple):
    topic: str
    topic_id: str | None
    partitions: list[int]
    brokers: list[int]
    replicas: Mapping[str, list[str]]
    """By key, the `partition:broker` items. In the journal, only those that we added."""

    @property
    def keys(self) -> list[TopicPartition]:
        return [TopicPartition(self.topic, number) for number in self.partitions]

    def to_journal(self) -> dict[str, object]:
        """Format 1 of a `throttle` entry."""
        return {
            "topic": self.topic,
            "topic_id": self.topic_id,
            "partitions": self.partitions,
            "brokers": self.brokers,
            "replicas": self.replicas,
        }

    @classmethod
    def from_journal(cls, body: Mapping[str, Any]) -> TopicThrottle:
        return cls(body["topic"], body["topic_id"], body["partitions"], body["brokers"], body["replicas"])


class BrokerRates(NamedTuple):
    borrowed: Mapping[str, list[str]]
    """By key, each value that we have set: a kill may come between the journal and the broker."""
    original: Mapping[str, str | None]

    def to_journal(self) -> dict[str, object]:
        """Format 1 of a `throttle-rate` entry."""
        return {"borrowed": self.borrowed, "original": self.original}

    @classmethod
    def from_journal(cls, body: Mapping[str, Any]) -> BrokerRates:
        return cls(body["borrowed"], body["original"])


class Throttles(NamedTuple):
    topics: Mapping[str, TopicThrottle] = {}
    """By the topic's identity."""
    brokers: Mapping[int, BrokerRates] = {}

    def spent(self, moving: Set[TopicPartition], live: Collection[int]) -> Throttles:
        """What can go now. Only a live broker can have its configs changed."""
        kept = {identity: item for identity, item in self.topics.items() if not moving.isdisjoint(item.keys)}
        busy = {broker for throttle in kept.values() for broker in throttle.brokers}
        return Throttles(
            {identity: throttle for identity, throttle in self.topics.items() if identity not in kept},
            {broker: rates for broker, rates in self.brokers.items() if broker in live and broker not in busy},
        )

    @property
    def partitions(self) -> list[TopicPartition]:
        return [key for item in self.topics.values() for key in item.keys]


def journalled(journal: Journal) -> Throttles:
    return Throttles(
        {identity: TopicThrottle.from_journal(entry.body) for identity, entry in journal.entries(TOPIC_KIND).items()},
        {int(broker): BrokerRates.from_journal(entry.body) for broker, entry in journal.entries(BROKER_KIND).items()},
    )


def read_rates(cluster: Cluster, brokers: Collection[int]) -> dict[int, dict[str, str]]:
    """The rates that each broker sets itself."""
    nodes = sorted(brokers)
    return dict(zip(nodes, in_parallel(lambda node: _rates_at(cluster, node), nodes), strict=True))


def _rates_at(cluster: Cluster, node: int) -> dict[str, str]:
    outcome = describe_configs_at(cluster, node, BROKER, [str(node)], [*NETWORK_RATES, DISK_RATE])[str(node)]
    if outcome.code:
        forbidden = outcome.code in codes.FORBIDDEN
        cause = codes.missing_right("describe_configs", "cluster") if forbidden else outcome.explanation
        raise ClusterError(f"Cannot read the throttles of broker {node}: {cause}")
    entries = (outcome.value or {}).items()
    return {key: entry.value for key, entry in entries if entry.source == _OWN_TO_THE_BROKER and entry.value}


def read_lists(cluster: Cluster, names: Collection[str]) -> dict[str, dict[str, list[str]]]:
    """Each topic's two lists of throttled replicas."""

    def lists(configs: Configs) -> dict[str, list[str]]:
        return {key: list_items(overrides(configs).get(key, "")) for key in (LEADERS, FOLLOWERS)}

    return {name: lists(configs) for name, configs in read_topic_configs(cluster, names, [LEADERS, FOLLOWERS]).items()}


def unlisted(throttle: TopicThrottle, lists: Mapping[str, list[str]]) -> dict[str, list[str]]:
    missing = {key: sorted(set(items) - set(lists[key])) for key, items in throttle.replicas.items()}
    return {key: items for key, items in missing.items() if items and lists[key] != ["*"]}


def set_throttles(
    journal: Journal, topics: Mapping[str, TopicThrottle], rates: Mapping[int, Mapping[str, str]]
) -> None:
    cluster = journal.cluster
    earlier = journalled(journal)
    lists = read_lists(cluster, [throttle.topic for throttle in topics.values()])
    added = {identity: item._replace(replicas=unlisted(item, lists[item.topic])) for identity, item in topics.items()}
    own_rates = read_rates(cluster, rates)
    borrowed = {node: _borrowing(rates[node], own_rates[node], earlier.brokers.get(node)) for node in rates}
    with cluster.cancellation.shield():
        journal.write(
            TOPIC_KIND, {key: _merged(item, earlier.topics.get(key)).to_journal() for key, item in added.items()}
        )
        journal.write(BROKER_KIND, {str(node): item.to_journal() for node, item in borrowed.items()})
        _alter_rates(cluster, rates)
        edits = {
            item.topic: {key: ",".join(lists[item.topic][key] + items) for key, items in item.replicas.items()}
            for item in added.values()
        }
        _alter_lists(cluster, edits)


def _merged(new: TopicThrottle, old: TopicThrottle | None) -> TopicThrottle:
    if old is None:
        return new
    return new._replace(
        partitions=sorted({*old.partitions, *new.partitions}),
        brokers=sorted({*old.brokers, *new.brokers}),
        replicas={
            key: sorted({*old.replicas.get(key, ()), *new.replicas.get(key, ())}) for key in (LEADERS, FOLLOWERS)
        },
    )


def _borrowing(rates: Mapping[str, str], own: Mapping[str, str], earlier: BrokerRates | None) -> BrokerRates:
    borrowed, original = (dict(earlier.borrowed), dict(earlier.original)) if earlier else ({}, {})
    for key, value in rates.items():
        if own.get(key) not in borrowed.get(key, ()):
            original[key] = own.get(key)
        borrowed[key] = sorted({*borrowed.get(key, ()), value})
    return BrokerRates(borrowed, original)


def remove_throttles(journal: Journal, spent: Throttles) -> None:
    """Take out what we added, and no more. A rate that someone has set since is theirs."""
    cluster = journal.cluster
    existing = read_topics(cluster, {item.topic for item in spent.topics.values()})
    owing = [
        item for item in spent.topics.values() if item.topic in existing and existing[item.topic].id == item.topic_id
    ]
    lists = read_lists(cluster, [item.topic for item in owing])
    own_rates = read_rates(cluster, spent.brokers)
    with cluster.cancellation.shield():
        _alter_lists(cluster, {item.topic: _less(lists[item.topic], item) for item in owing})
        reverted = {
            node: {
                key: borrowed_config.original[key]
                for key, ours in borrowed_config.borrowed.items()
                if own_rates[node].get(key) in ours
            }
            for node, borrowed_config in spent.brokers.items()
        }
        _alter_rates(cluster, reverted)
        journal.write(BROKER_KIND, dict.fromkeys(map(str, spent.brokers)))
        journal.write(TOPIC_KIND, dict.fromkeys(spent.topics))


def _less(lists: Mapping[str, list[str]], ours: TopicThrottle) -> Edits:
    added = {key: set(items) for key, items in ours.replicas.items() if items}
    return {key: ",".join(item for item in lists[key] if item not in added[key]) or None for key in added}


def _alter_lists(cluster: Cluster, edits: Mapping[str, Edits]) -> None:
    values(
        alter_configs(cluster, edits),
        lambda name, outcome: f"Cannot change the throttle of {name}: {outcome.explanation}",
    )
    confirm_topic_configs(cluster, edits)


def _alter_rates(cluster: Cluster, edits: Mapping[int, Edits]) -> None:
    outcomes = alter_configs(
        cluster,
        {str(node): node_edits for node, node_edits in edits.items()},
        resource_type=BROKER,
        route=lambda cluster, names, attempt: {name: int(name) for name in names},
    )
    refused = ((node, outcome) for node, outcome in outcomes.items() if outcome.code)
    raise_all(
        (f"Cannot change the throttle of broker {node}: {why.explanation}" for node, why in refused), ClusterError
    )

    def unseen(node: int) -> list[str]:
        own = _rates_at(cluster, node) if edits.get(node) else {}
        return [key for key, value in edits.get(node, {}).items() if own.get(key) != value]

    if outcomes:
        confirm(cluster, "the throttle rates", unseen)
