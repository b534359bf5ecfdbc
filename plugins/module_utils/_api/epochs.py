"""Where a leader epoch ends, which shows whether a log was cut back and rewritten since we last read it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .._client.cluster import Cluster
from .._client.routing import by_topic, send_sharded, to_leaders
from .._model.topics import TopicPartition
from .._protocol.codes import ItemResult
from .._protocol.messages import Api
from .offsets import LEADER_RETRIES

OFFSET_FOR_LEADER_EPOCH = Api("OffsetForLeaderEpoch", 3, 4)


def read_epoch_ends(cluster: Cluster, epochs: Mapping[TopicPartition, int]) -> dict[TopicPartition, int]:
    """The offset after each epoch's last record. A partition that does not vouch for that epoch is left out."""
    if not cluster.supports(OFFSET_FOR_LEADER_EPOCH):
        return {}

    def request(keys: Sequence[TopicPartition]) -> dict[str, Any]:
        topics = [
            {"topic": name, "partitions": [{"partition": key.partition, "leader_epoch": epochs[key]} for key in some]}
            for name, some in by_topic(keys).items()
        ]
        return {"replica_id": -1, "topics": topics}

    def outcomes(reply: Any, keys: Sequence[TopicPartition]) -> Iterable[tuple[TopicPartition, ItemResult[int]]]:
        for topic in reply.topics:
            for item in topic.partitions:
                key = TopicPartition(topic.topic, item.partition)
                yield (
                    key,
                    ItemResult(item.error_code, None, item.end_offset if item.leader_epoch == epochs[key] else None),
                )

    results = send_sharded(
        cluster,
        OFFSET_FOR_LEADER_EPOCH,
        [key for key, epoch in epochs.items() if epoch >= 0],
        route=to_leaders,
        request=request,
        outcomes=outcomes,
        retry_on=LEADER_RETRIES,
    )
    return {key: outcome.value for key, outcome in results.items() if not outcome.code and outcome.value is not None}
