"""Live members and positions for all four types of group."""

from __future__ import annotations

import contextlib
import uuid

import confluent_kafka
import pytest
from ansible_collections.failsafe.kafka.plugins.module_utils._api.groups.readers import commit_offsets
from ansible_collections.failsafe.kafka.plugins.module_utils._client.cluster import Cluster
from ansible_collections.failsafe.kafka.plugins.module_utils._client.routing import to_coordinators
from ansible_collections.failsafe.kafka.plugins.module_utils._client.settings import resolve_settings
from ansible_collections.failsafe.kafka.plugins.module_utils._model.topics import TopicPartition
from ansible_collections.failsafe.kafka.plugins.module_utils._protocol.messages import Api
from ansible_collections.failsafe.kafka.plugins.module_utils._protocol.schemas import Schema
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, ResourceType

from .live import _Application
from .waiting import eventually

EVERY_TYPE = [
    pytest.param("classic", marks=pytest.mark.core),
    pytest.param("consumer", marks=pytest.mark.min_kafka("4.0")),
    pytest.param("share", marks=pytest.mark.min_kafka("4.2")),
    pytest.param("streams", marks=pytest.mark.min_kafka("4.2")),
]

_TASKS = "[]{subtopology_id:string partitions:[]int32}?"
_OFFSETS = "[]{subtopology_id:string partition:int32 offset:int64}?"
_STREAMS_HEARTBEAT = Api(
    "StreamsGroupHeartbeat",
    0,
    0,
    schema=Schema(
        88,
        "group_id:string member_id:string member_epoch:int32 endpoint_information_epoch:int32 instance_id:string? "
        "rack_id:string? rebalance_timeout_ms:int32 topology:{epoch:int32 subtopologies:[]{subtopology_id:string "
        "source_topics:[]string regex:[]string changelogs:[]string sinks:[]string repartitions:[]string "
        f"copartitions:[]string}}}}? active_tasks:{_TASKS} standby_tasks:{_TASKS} warmup_tasks:{_TASKS} "
        "process_id:string? user_endpoint:{host:string port:uint16}? client_tags:[]{key:string value:string}? "
        f"task_offsets:{_OFFSETS} task_end_offsets:{_OFFSETS} shutdown_application:bool",
        "throttle_time_ms:int32 error_code:int16 error_message:string? member_id:string member_epoch:int32 "
        "heartbeat_interval_ms:int32 acceptable_recovery_lag:int32 task_offset_interval_ms:int32 "
        f"status:[]{{code:int8 detail:string}}? active_tasks:{_TASKS}",
    ),
)


def connect(target, **options):
    """The collection's own client, on anything that has a `connection`."""
    return contextlib.closing(Cluster(resolve_settings({**target.connection, **options}, {}, print)))


def _set_group_config(client, group, key, value):
    entry = ConfigEntry(key, value, incremental_operation=AlterConfigOpType.SET)
    resource = ConfigResource(ResourceType.GROUP, group, incremental_configs=[entry])
    client.admin.incremental_alter_configs([resource])[resource].result(60)
    eventually(lambda: client.admin.describe_configs([resource])[resource].result(60)[key].value == value)


class LiveShareConsumer(_Application):
    """A member of a share group. The topic must hold a record, since reading one is the only sign of being in."""

    def __init__(self, client, topic, group):
        self.group, self.values, self._topic = group, [], topic
        _set_group_config(client, group, "share.auto.offset.reset", "earliest")
        self._consumer = confluent_kafka.ShareConsumer({**client.cluster.client_config, "group.id": group})

    def _ready(self):
        return self.values

    def _run(self):
        with contextlib.closing(self._consumer) as consumer:
            consumer.subscribe([self._topic])
            while not self._stopping.is_set():
                values = [message.value() for message in consumer.poll(0.05) if not message.error()]
                if values:
                    consumer.commit_sync(30)
                    self.values += values


class LiveStreamsMember(_Application):
    """Heartbeats as a Kafka Streams instance does, for a topology with one source topic. It reads nothing."""

    def __init__(self, client, topic, group):
        self.group, self._topic, self._cluster, self._tasks = group, topic, client.cluster, []
        _set_group_config(client, group, "streams.initial.rebalance.delay.ms", "0")

    def _ready(self):
        return self._tasks

    def _run(self):
        unset = "instance_id rack_id topology active_tasks standby_tasks warmup_tasks process_id user_endpoint"
        base = dict.fromkeys([*unset.split(), "client_tags", "task_offsets", "task_end_offsets"])
        base |= {"group_id": self.group, "member_id": uuid.uuid4().hex, "rebalance_timeout_ms": 30000}
        topology = {"epoch": 0, "subtopologies": [{"subtopology_id": "0", "source_topics": [self._topic]}]}
        joining = {"topology": topology, "process_id": "p", "active_tasks": [], "standby_tasks": [], "warmup_tasks": []}
        with connect(self._cluster) as cluster:
            route, epoch = to_coordinators(), 0
            (node,) = eventually(lambda: [n for n in route(cluster, [self.group], 0).values() if isinstance(n, int)])
            while not self._stopping.wait(0.05):
                reply = cluster.call(
                    node, _STREAMS_HEARTBEAT, base | {"member_epoch": epoch} | ({} if epoch else joining)
                )
                assert reply.error_code in (0, 14, 15, 16), reply
                epoch, self._tasks = reply.member_epoch, reply.active_tasks or self._tasks
            cluster.call(node, _STREAMS_HEARTBEAT, base | {"member_epoch": -1})


def live_member(client, kind, topic, group):
    """A context in which `group`, of this type, has one member on the topic."""
    if kind in ("classic", "consumer"):
        return client.live_consumer(topic, group=group, protocol=kind)
    return {"share": LiveShareConsumer, "streams": LiveStreamsMember}[kind](client, topic, group)


def idle_group(client, kind, topic, offsets):
    """The name of a group of this type that has had a member, and stands at {partition: offset}."""
    group = client.name()
    if kind == "share":
        # confluent-kafka cannot place a share group.
        wanted = {group: {TopicPartition(topic, number): offset for number, offset in offsets.items()}}
        with connect(client.cluster) as cluster:
            assert not any(outcome.code for outcome in commit_offsets(cluster, wanted, share_groups=[group]).values())
        return group
    if kind != "classic":
        with live_member(client, kind, topic, group):
            pass
    client.commit(group, topic, offsets)
    return group
