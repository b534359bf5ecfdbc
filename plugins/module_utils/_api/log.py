"""Raw record batches, from and to partition leaders."""

from __future__ import annotations

import struct
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from .._client.cluster import Cluster
from .._client.routing import by_topic, send_sharded, to_leaders
from .._model.topics import TopicPartition
from .._protocol import codes
from .._protocol.codes import ItemResult
from .._protocol.fetch_reply import Fetched, FetchReply, decode_fetch_reply
from .._protocol.messages import Api, short_string
from .offsets import LEADER_RETRIES


def _encode_produce(fields: Mapping[str, Any]) -> list[bytes]:
    """kafka-python would copy each batch twice."""
    head = struct.pack(">hii", fields["acks"], fields["timeout_ms"], len(fields["topic_data"]))
    parts = [short_string(fields["transactional_id"]), head]
    for topic in fields["topic_data"]:
        parts += (short_string(topic["name"]), len(topic["partition_data"]).to_bytes(4))
        for partition in topic["partition_data"]:
            parts += (struct.pack(">ii", partition["index"], len(partition["records"])), partition["records"])
    return parts


FETCH = Api("Fetch", 5, 12, decode=decode_fetch_reply, ignorable=("session_epoch",))
PRODUCE = Api("Produce", 3, 8, writes=True, encode=_encode_produce)
# With min_bytes 0 a broker answers at once, except while it reads tiered storage. Before Kafka 3.8 it interrupts such
# a read when this time is up, and the interrupt can break the segment's index for every other consumer.
FETCH_WAIT_MS = 5000
_FETCH_BYTES = 32 << 20
_PRODUCE_BYTES = 16 << 20


def fetch_request(
    offsets: Mapping[TopicPartition, int], partition_bytes: int, total_bytes: int, *, committed: bool = True
) -> dict[str, Any]:
    topics = [
        {
            "topic": topic,
            "partitions": [
                {"partition": key.partition, "fetch_offset": offsets[key], "partition_max_bytes": partition_bytes}
                for key in keys
            ],
        }
        for topic, keys in by_topic(offsets).items()
    ]
    return {
        "replica_id": -1,
        "max_wait_ms": FETCH_WAIT_MS,
        "min_bytes": 0,
        "max_bytes": total_bytes,
        "isolation_level": int(committed),
        "session_epoch": -1,
        "topics": topics,
    }


def fetch_outcomes(
    reply: FetchReply, asked: Iterable[TopicPartition]
) -> Iterable[tuple[TopicPartition, ItemResult[Fetched]]]:
    # Over its quota, a broker answers a Fetch with no partitions and no error.
    throttled = codes.THROTTLING_QUOTA_EXCEEDED if reply.throttle_time_ms and not reply.topics else 0
    if code := reply.error_code or throttled:
        yield from ((key, ItemResult(code)) for key in asked)
    for topic, partitions in reply.topics:
        for number, code, fetched in partitions:
            yield TopicPartition(topic, number), ItemResult(code, None, fetched)


def fetch(
    cluster: Cluster,
    offsets: Mapping[TopicPartition, int],
    partition_bytes: int = 1 << 20,
    *,
    committed: bool = True,
    retry_on: Collection[int] = LEADER_RETRIES,
) -> dict[TopicPartition, ItemResult[Fetched]]:
    """One read of each partition, joining no group. All of it is held in memory at once."""
    return send_sharded(
        cluster,
        FETCH,
        offsets,
        route=to_leaders,
        request=lambda keys: fetch_request(
            {key: offsets[key] for key in keys}, partition_bytes, _FETCH_BYTES, committed=committed
        ),
        outcomes=fetch_outcomes,
        retry_on=retry_on,
    )


def produce_request(batches: Mapping[TopicPartition, bytes], timeout_ms: int) -> dict[str, Any]:
    topics = [
        {"name": topic, "partition_data": [{"index": key.partition, "records": batches[key]} for key in keys]}
        for topic, keys in by_topic(batches).items()
    ]
    return {"transactional_id": None, "acks": -1, "timeout_ms": timeout_ms, "topic_data": topics}


def produce_outcomes(reply: Any, sent: Sequence[TopicPartition]) -> Iterable[tuple[TopicPartition, ItemResult[int]]]:
    for topic in reply.responses:
        for item in topic.partition_responses:
            yield (
                TopicPartition(topic.name, item.index),
                ItemResult(item.error_code, item.error_message, item.base_offset),
            )


def produce(
    cluster: Cluster, batches: Mapping[TopicPartition, bytes], *, retry_on: Collection[int] = LEADER_RETRIES
) -> dict[TopicPartition, ItemResult[int]]:
    """One batch a partition, with acks=all. A retry may double a batch: pass `retry_on=()` where that matters."""
    return send_sharded(
        cluster,
        PRODUCE,
        batches,
        route=to_leaders,
        request=lambda keys: produce_request({key: batches[key] for key in keys}, cluster.timeout_ms),
        outcomes=produce_outcomes,
        most=_PRODUCE_BYTES,
        weight=lambda key: len(batches[key]),
        retry_on=retry_on,
    )
