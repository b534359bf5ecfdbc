"""Raw record batches, from and to partition leaders."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from .._model.topics import TopicPartition
from . import codes
from .cluster import Cluster
from .codes import Outcome
from .offsets import LEADER_RETRIES
from .protocol import Api
from .routing import by_topic, scatter, to_leaders

FETCH = Api("Fetch", 12, 12)
PRODUCE = Api("Produce", 8, 9, writes=True)
_FETCH_BYTES = 32 << 20
_PRODUCE_BYTES = 16 << 20


class Fetched(NamedTuple):
    data: bytes
    """Batches as they lie in the log. The first may begin before the offset asked for, and the last may be cut off.

    Only the first partition of a request is sure to get a whole batch, so ask again for one that got none.
    """
    log_start: int
    last_stable: int
    high_watermark: int
    aborted: tuple[tuple[int, int], ...]
    """The producer id and first offset of each aborted transaction that reaches into `data`."""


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
        "max_wait_ms": 0,
        "min_bytes": 0,
        "max_bytes": total_bytes,
        "isolation_level": int(committed),
        "session_epoch": -1,
        "topics": topics,
    }


def fetch_outcomes(reply: Any, asked: Iterable[TopicPartition]) -> Iterable[tuple[TopicPartition, Outcome[Fetched]]]:
    # Over its quota, a broker answers a Fetch with no partitions and no error.
    throttled = codes.THROTTLING_QUOTA_EXCEEDED if reply.throttle_time_ms and not reply.responses else 0
    if code := reply.error_code or throttled:
        yield from ((key, Outcome(code)) for key in asked)
    for topic in reply.responses:
        for item in topic.partitions:
            aborted = tuple((entry.producer_id, entry.first_offset) for entry in item.aborted_transactions or ())
            data = item.records or b""
            fetched = Fetched(data, item.log_start_offset, item.last_stable_offset, item.high_watermark, aborted)
            yield TopicPartition(topic.topic, item.partition_index), Outcome(item.error_code, None, fetched)


def fetch(
    cluster: Cluster, offsets: Mapping[TopicPartition, int], partition_bytes: int = 1 << 20, *, committed: bool = True
) -> dict[TopicPartition, Outcome[Fetched]]:
    """One read of each partition, joining no group. All of it is held in memory at once."""
    return scatter(
        cluster,
        FETCH,
        offsets,
        route=to_leaders,
        request=lambda keys: fetch_request(
            {key: offsets[key] for key in keys}, partition_bytes, _FETCH_BYTES, committed=committed
        ),
        outcomes=fetch_outcomes,
        retry_on=LEADER_RETRIES,
    )


def produce_request(batches: Mapping[TopicPartition, bytes], timeout_ms: int) -> dict[str, Any]:
    topics = [
        {"name": topic, "partition_data": [{"index": key.partition, "records": batches[key]} for key in keys]}
        for topic, keys in by_topic(batches).items()
    ]
    return {"transactional_id": None, "acks": -1, "timeout_ms": timeout_ms, "topic_data": topics}


def produce_outcomes(reply: Any, sent: Sequence[TopicPartition]) -> Iterable[tuple[TopicPartition, Outcome[int]]]:
    for topic in reply.responses:
        for item in topic.partition_responses:
            yield TopicPartition(topic.name, item.index), Outcome(item.error_code, item.error_message, item.base_offset)


def produce(
    cluster: Cluster, batches: Mapping[TopicPartition, bytes], *, retry_on: Collection[int] = LEADER_RETRIES
) -> dict[TopicPartition, Outcome[int]]:
    """One batch a partition, with acks=all. A retry may double a batch: pass `retry_on=()` where that matters."""
    return scatter(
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
