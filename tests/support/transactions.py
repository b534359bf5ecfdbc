"""A transaction that really hangs."""

from __future__ import annotations

import contextlib
import random
import struct

from ansible_collections.failsafe.kafka.plugins.module_utils._api.log import PRODUCE, produce_request
from ansible_collections.failsafe.kafka.plugins.module_utils._batches import batches
from ansible_collections.failsafe.kafka.plugins.module_utils._batches.records import Record, build_batch
from ansible_collections.failsafe.kafka.plugins.module_utils._model.topics import TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, ResourceType
from filelock import FileLock

from .groups import connect
from .waiting import eventually

_VERIFICATION = "transaction.partition.verification.enable"


@contextlib.contextmanager
def _without_verification(client, broker):
    """Since 3.6 a leader asks the coordinator before it takes a transaction's first record."""

    def alter(value, operation):
        entry = ConfigEntry(_VERIFICATION, value, incremental_operation=operation)
        resource = ConfigResource(ResourceType.BROKER, str(broker), incremental_configs=[entry])
        client.admin.incremental_alter_configs([resource])[resource].result(60)

    if not client.cluster.at_least("3.6"):
        yield
        return
    with FileLock(client.cluster.folder / "verification.lock"):
        alter("false", AlterConfigOpType.SET)
        try:
            yield
        finally:
            alter(None, AlterConfigOpType.DELETE)


def hang(client, topic, timestamp, partition=0):
    """Write `hung` as a transactional record that no coordinator knows of, like a late one. Returns the producer id."""
    producer_id = random.randrange(1 << 40, 1 << 41)
    batch = bytearray(build_batch([Record(0, timestamp, b"key", b"hung")]))
    struct.pack_into(">h", batch, batches.CRC_FROM, batches.TRANSACTIONAL)
    struct.pack_into(">qhi", batch, 43, producer_id, 0, 0)
    struct.pack_into(">I", batch, batches.CRC_AT, batches.crc32c_function()(batch[batches.CRC_FROM :]))
    request = produce_request({TopicPartition(topic, partition): bytes(batch)}, 30_000)
    request["transactional_id"] = client.name()
    leader = client.describe(topic).partitions[partition].leader.id
    with _without_verification(client, leader), connect(client.cluster) as cluster:
        eventually(lambda: not cluster.call(leader, PRODUCE, request).responses[0].partition_responses[0].error_code)
    return producer_id
