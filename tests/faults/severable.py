"""Three brokers, of which one can be kept from the controllers while clients still reach it."""

from __future__ import annotations

import contextlib
import json
from types import SimpleNamespace

from tests.localkafka import wire
from tests.localkafka.cluster import Cluster
from tests.localkafka.ports import LOOPBACK
from tests.support.client import Client
from tests.support.proxy import Proxy
from tests.support.waiting import eventually

PROPERTIES = {
    "auto.leader.rebalance.enable": False,
    "replica.lag.time.max.ms": 6000,
}


class _Doorman(Proxy):
    """Hangs up on the client ids in `barred`."""

    def __init__(self, target_port, barred):
        self._barred = barred
        super().__init__(target_port)

    def _fault_for(self, request):
        client_id = request[14 : 14 + int.from_bytes(request[12:14], "big", signed=True)]
        return "drop" if client_id.decode() in self._barred else None


class Severable(Cluster):
    def __init__(self, version, **settings):
        own = {}
        super().__init__(version, nodes=3, properties=PROPERTIES, node_properties=own, **settings)
        self._barred = set()
        self._doormen = {node: _Doorman(self.port(node, "CONTROLLER"), self._barred) for node in self.nodes}
        voters = ",".join(f"{node}@{doorman.address}" for node, doorman in self._doormen.items())
        for node, doorman in self._doormen.items():
            listeners = f"PLAINTEXT://{self.address(node)},CONTROLLER://{doorman.address}"
            own[node] = {"controller.quorum.voters": voters, "advertised.listeners": listeners}

    def close(self):
        super().close()
        for doorman in self._doormen.values():
            doorman.close()

    def active_controller(self):
        def agreed():
            files = (self.log_dirs(node)[0] / "__cluster_metadata-0/quorum-state" for node in self.nodes)
            leaders = {json.loads(file.read_text())["leaderId"] for file in files}
            return len(leaders) == 1 and max(*leaders, 0)

        return eventually(agreed)

    def follower(self):
        return min(set(self.nodes) - {self.active_controller()})

    def view_of(self, node, *topics):
        return wire.metadata((LOOPBACK, self.port(node)), topics)

    @contextlib.contextmanager
    def severed(self, node, *, fenced):
        """`node` hears no more news. Unless `fenced`, its heartbeats still arrive, so that it counts as live.

        Yields a client that starts from the other brokers.
        """
        others = [other for other in self.nodes if other != node]
        rest = SimpleNamespace(
            client_config={"bootstrap.servers": ",".join(map(self.address, others))},
            live_addresses=lambda: [(LOOPBACK, self.port(other)) for other in others],
        )
        self._barred.update([f"raft-client-{node}", *([str(node)] if fenced else [])])
        try:
            for doorman in self._doormen.values():
                doorman.drop_connections()
            if fenced:
                eventually(lambda: all(node not in self.view_of(other).brokers for other in others))
            yield Client(rest)
        finally:
            self._barred.clear()
            self.await_health()

    def await_health(self):
        """Every broker has the latest news, and every replica is in sync."""
        self.start()
        client = Client(self)
        eventually(lambda: all(len(self.view_of(node).brokers) == len(self.nodes) for node in self.nodes))
        client.delete_topic(eventually(client.create_topic, ignoring=(Exception,)))

        def in_sync():
            topics = client.admin.list_topics(timeout=60).topics.values()
            return all(len(each.isrs) == len(each.replicas) for topic in topics for each in topic.partitions.values())

        eventually(in_sync, 180)
