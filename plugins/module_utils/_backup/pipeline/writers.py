"""Naming whoever keeps a topic from being backed up to its very end."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from itertools import islice

from ..._api.log import fetch
from ..._api.transactions import list_transactions
from ..._batches.batches import TRANSACTIONAL, walk
from ..._client.cluster import Cluster
from ..._errors import ClusterError, listed
from ..._model.topics import TopicPartition

_MOST_NAMED = 10


def writers_at(cluster: Cluster, offsets: Mapping[TopicPartition, int]) -> dict[TopicPartition, str]:
    """Who wrote the batch at each offset, as far as a log tells: it holds no host and no client id."""
    names = dict.fromkeys(offsets, "a producer")
    for key, offset in islice(offsets.items(), _MOST_NAMED):
        fetched = fetch(cluster, {key: offset}, 1, committed=False)[key].value
        for batch in islice(walk(fetched.data if fetched else b"", cut_tail=True), 1):
            if batch.attributes & TRANSACTIONAL and (ids := _transactional_ids(cluster, batch.producer_id)):
                names[key] = f"producer id {batch.producer_id} with the transactional id {listed(ids)}"
            elif batch.producer_id >= 0:
                names[key] = f"producer id {batch.producer_id}"
            else:
                names[key] = "a producer without an id"
    return names


def _transactional_ids(cluster: Cluster, producer_id: int) -> list[str]:
    with suppress(ClusterError):
        return list(list_transactions(cluster, [producer_id]))
    return []
