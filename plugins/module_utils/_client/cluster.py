"""The cluster as a whole: who its brokers are, and a connection to each."""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from .._errors import ClusterError
from .._model.topics import TopicPartition
from .._protocol.address import Address
from .._protocol.messages import Api, Fields
from .._runtime.backoff import Backoff
from .._runtime.cancellation import Cancellation
from .bootstrap import first_to_answer, refuse_wrong_advertising
from .connection import Connection, Unreachable
from .debug_log import log
from .settings import Settings
from .traffic import Traffic

# Before version 4, asking about a topic may create it.
METADATA = Api("Metadata", 4, 12, since="0.11", ignorable=("include_topic_authorized_operations",))
_SECONDS_TO_AVOID_A_SILENT_BROKER = 10.0

ANY_BROKER = -1


def metadata_request(topics: Iterable[str] | None, *, rights: bool = False) -> Fields:
    """None asks for every topic. Asking never creates one."""
    return {
        "topics": None if topics is None else [{"name": name} for name in topics],
        "allow_auto_topic_creation": False,
        "include_topic_authorized_operations": rights,
    }


class Broker(NamedTuple):
    id: int
    address: Address
    rack: str | None


class Cluster:
    """Safe to use from threads. Each call takes an idle connection, or opens one."""

    def __init__(self, settings: Settings, cancellation: Cancellation | None = None) -> None:
        self.settings = settings
        self.cancellation = cancellation or Cancellation()
        self.traffic = Traffic()
        self.id = ""
        self.brokers: dict[int, Broker] = {}
        """The live ones."""
        self.controller_id = ANY_BROKER
        """The controller under ZooKeeper; under KRaft some broker, which passes requests on."""
        self.leaders: dict[TopicPartition, int] = {}
        """As last heard. Routing asks again when one proves wrong."""
        self.heard_from: set[int] = set()
        """The brokers whose own list of live brokers we have seen."""
        self._leader_epochs: dict[tuple[object, int], int] = {}
        self._fenced: set[int] = set()
        self._lock = threading.Lock()
        self._idle: defaultdict[Address, list[Connection]] = defaultdict(list)
        self._silent_since: dict[int, float] = {}
        self._advertising_checked = False
        self._home = first_to_answer(settings.bootstrap_servers, settings, self.traffic)
        self._release(self._home)
        self.refresh()

    @property
    def timeout_ms(self) -> int:
        return int(self.settings.timeout * 1000)

    def backoff(self) -> Backoff:
        return Backoff(self.settings.timeout)

    def version_of(self, api: Api) -> int | None:
        return self._home.version_of(api)

    def supports(self, api: Api) -> bool:
        return self.version_of(api) is not None

    def require(self, *apis: Api) -> None:
        """Fail now, in check mode too, if the cluster lacks a request that the real run would send."""
        for api in apis:
            self._home.require(api)

    def refresh(self, node: int = ANY_BROKER) -> None:
        """Learn the live brokers and the controller anew."""
        fields = metadata_request(())
        reply = self.ask(METADATA, fields) if node == ANY_BROKER else self.call(node, METADATA, fields)
        self.learn(reply, node)

    def learn(self, metadata: Any, source: int = ANY_BROKER) -> None:
        """Take in a Metadata reply from the broker `source`, except for what we know to be stale."""
        cluster_id = metadata.cluster_id or ""
        if self.id and cluster_id != self.id:
            raise ClusterError(
                f"Brokers of two clusters answered: {self.id} and {cluster_id}. "
                "List only one cluster's brokers in bootstrap_servers"
            )
        self.id = cluster_id
        with self._lock:
            self._learn_leaders(metadata.topics)
            if source not in self._fenced:
                self.heard_from.add(source)
                self._learn_brokers(metadata)

    def _learn_brokers(self, metadata: Any) -> None:
        self.controller_id = metadata.controller_id
        live = {
            broker.node_id: Broker(broker.node_id, Address(broker.host, broker.port), broker.rack)
            for broker in sorted(metadata.brokers, key=lambda broker: broker.node_id)
        }
        # A broker that is cut off from the controller still lists itself as live, so only another's word clears it.
        self._fenced = (self._fenced | self.brokers.keys()) - live.keys()
        self.brokers = live

    def _learn_leaders(self, topics: Iterable[Any]) -> None:
        """A deposed leader that has not heard of it still answers, with a log that ends too soon."""
        for topic in topics:
            topic_id = topic.topic_id
            for partition in topic.partitions:
                number, epoch = partition.partition_index, partition.leader_epoch
                # Without an id, a lower epoch may be that of a new topic with the same name.
                if topic_id is not None and epoch >= 0:
                    if epoch < self._leader_epochs.get((topic_id, number), 0):
                        continue
                    self._leader_epochs[topic_id, number] = epoch
                self.leaders[TopicPartition(topic.name, number)] = partition.leader_id

    def responsive_brokers(self) -> list[int]:
        """The live brokers that have not just failed us, the one that we already talk to first."""
        recently = time.monotonic() - _SECONDS_TO_AVOID_A_SILENT_BROKER
        brokers = [
            broker for broker in self.brokers.values() if self._silent_since.get(broker.id, recently) <= recently
        ]
        return [broker.id for broker in sorted(brokers, key=lambda broker: broker.address != self._home.address)]

    def brokers_to_ask(self, count: int) -> list[int]:
        """Brokers to read from. The only broker of a cluster is read where we first reached it."""
        nodes = self.responsive_brokers()[:count]
        return nodes if len(nodes) > 1 or (nodes and self._silent_since) else [ANY_BROKER]

    def shun(self, nodes: Iterable[int]) -> None:
        """Leave these brokers out of `responsive_brokers` for a while."""
        self._silent_since.update(dict.fromkeys(nodes, time.monotonic()))

    def ask(self, api: Api, fields: Fields) -> Any:
        """Send to any broker, and to another if that one does not answer. Only for what may be sent twice."""
        failure = None
        for attempt in self.backoff():
            if attempt:
                log.debug("%s: retry %d", api.name, attempt)
            try:
                return self.call(ANY_BROKER, api, fields)
            except Unreachable as error:
                failure = error
        raise Unreachable(f"No broker answered for {self.settings.timeout:g} s (the timeout option). {failure}")

    def call(self, node: int, api: Api, fields: Fields, meanwhile: Callable[[], None] | None = None) -> Any:
        """Send once to one broker. Raises Unreachable."""
        if node == ANY_BROKER and self._fenced:
            # The address where we came in may lead to the broker that is fenced.
            node = next(iter(self.responsive_brokers()), ANY_BROKER)
        try:
            connection = self._idle_connection(node, api) or self.connect(node)
            reply = connection.call(api, fields, meanwhile)
        except Unreachable:
            self.shun([node])
            raise
        self._silent_since.pop(node, None)
        self._release(connection)
        return reply

    def connect(self, node: int) -> Connection:
        """A new connection, which the caller owns."""
        if node == ANY_BROKER:
            known = [*self.settings.bootstrap_servers, *(broker.address for broker in self.brokers.values())]
            # Our usual broker goes last: if it had served, we would not be here.
            addresses = sorted(dict.fromkeys(known), key=lambda address: address == self._home.address)
            self._home = self._checked(first_to_answer(addresses, self.settings, self.traffic))
            return self._home
        broker = self.brokers.get(node)
        if broker is None:
            raise Unreachable(f"Broker {node} is not among the live brokers")
        try:
            return Connection(broker.address, self.settings, self.traffic)
        except Unreachable as error:
            if not self._advertising_checked:
                self._advertising_checked = True
                refuse_wrong_advertising([broker.address for broker in self.brokers.values()], self.settings)
            raise Unreachable(
                f"Broker {node} advertises {broker.address}, which cannot be reached from here; "
                f"check that it is up, and its advertised.listeners. {error}"
            ) from error

    def close(self) -> None:
        with self._lock:
            for connections in self._idle.values():
                for connection in connections:
                    connection.close()
            self._idle.clear()

    def _checked(self, connection: Connection) -> Connection:
        """A stray address in bootstrap_servers must not lead a running task into another cluster."""
        if self.id:
            self.learn(connection.call(METADATA, metadata_request(())))
        return connection

    def _idle_connection(self, node: int, api: Api) -> Connection | None:
        broker = self.brokers.get(node)
        if broker is None and node != ANY_BROKER:
            return None
        # Asking whether one is usable gives up the GIL, and with the lock held every other thread would queue up.
        while connection := self._take_idle(broker.address if broker else self._home.address, api):
            if connection.usable:
                return connection
            connection.close()
        return None

    def _take_idle(self, address: Address, api: Api) -> Connection | None:
        """A request waits out its own kind's quota, but no other's: a heartbeat must not queue behind a Produce."""
        with self._lock:
            idle = self._idle[address]
            held_back = [connection for connection in idle if connection.throttled_api == api.name]
            for connection in held_back or (connection for connection in idle[::-1] if not connection.throttled_api):
                idle.remove(connection)
                return connection
        return None

    def _release(self, connection: Connection) -> None:
        with self._lock:
            self._idle[connection.address].append(connection)
