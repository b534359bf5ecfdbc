"""kafka_transaction_info: transactional ids, and the open transactions of some topics."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .._api.offsets import LATEST, read_offsets
from .._api.topics import select_topics
from .._api.transactions import (
    describe_transactions,
    list_transactions,
    read_open_transactions,
    transactions_unreadable_reason,
)
from .._engine.session import Session
from .._errors import InputError
from .._model.topics import Topic
from .._model.transactions import ONGOING, Transaction
from .._options.names import texts
from .._options.params import Params
from .._options.partitions import choose_partitions, partition_ids
from .._options.selection import Selection, matching_glob
from .._units import show_time
from .select import absent_ids, cutoff_ms, producer_ids


def query_transactions(session: Session, params: Params) -> Mapping[str, object]:
    names, patterns = texts(params["name"], "name"), texts(params["id_pattern"], "id_pattern")
    if params["name"] is None and params["id_pattern"] is None:
        patterns = ("*",)
    elif not names and not patterns:
        raise InputError(
            'No transactional id is chosen. An empty list never means "all": leave the option out for that'
        )
    by_topic = any(params[option] is not None for option in ("topics", "pattern", "exclude", "partition_ids"))
    selection, ids = Selection.from_params(params) if by_topic else None, partition_ids(params)
    producers, cutoff, states = producer_ids(params), cutoff_ms(params["older_than"], session.now_ms), params["states"]

    cluster = session.cluster
    topics = select_topics(cluster, selection) if selection else None
    known = list_transactions(cluster)
    absent = absent_ids(cluster, names, known)
    chosen = [
        name
        for name, state in known.items()
        if (name in names or matching_glob(name, patterns)) and (states is None or state in states)
    ]
    transactions = [
        item
        for item in describe_transactions(cluster, chosen).values()
        if (not producers or item.producer_id in producers)
        and (params["older_than"] is None or item.state == ONGOING)
        and (cutoff is None or item.started_ms <= cutoff)
        and (topics is None or any(key.topic in topics for key in item.partitions))
    ]
    unreadable_reason = transactions_unreadable_reason(cluster) if patterns else None
    if unreadable_reason:
        session.warn(f"The answer may be incomplete. {unreadable_reason}")
    result = {
        "transactions": list(map(_transaction, transactions)),
        "absent": absent,
        "complete": not unreadable_reason,
    }
    if topics is None:
        return result
    found = [
        item
        for item in _open_transactions(session, list(topics.values()), ids)
        if (not producers or item["producer_id"] in producers) and (cutoff is None or item["last_timestamp"] <= cutoff)
    ]
    return result | {"open": found, "hanging": [item for item in found if item["hanging"]]}


def _transaction(item: Transaction) -> dict[str, Any]:
    return {
        "name": item.id,
        "state": item.state,
        "producer_id": item.producer_id,
        "producer_epoch": item.producer_epoch,
        "timeout_ms": item.timeout_ms,
        "started": show_time(item.started_ms) if item.started_ms >= 0 else None,
        "fenced": item.fenced,
        "partitions": [key.as_result() for key in item.partitions],
    }


def _open_transactions(session: Session, topics: Sequence[Topic], ids: frozenset[int] | None) -> list[dict[str, Any]]:
    found = read_open_transactions(session.cluster, choose_partitions(topics, ids))
    ends = read_offsets(session.cluster, {item.partition for item in found}, LATEST)
    return [
        {
            **item.partition.as_result(),
            "start_offset": item.start_offset,
            "producer_id": item.producer_id,
            "producer_epoch": item.producer_epoch,
            "coordinator_epoch": item.coordinator_epoch,
            "last_timestamp": item.last_timestamp,
            "transactional_id": item.transactional_id,
            "hanging": item.hanging,
            "last_write": show_time(item.last_timestamp),
            "records_hidden": ends[item.partition] - item.start_offset,
        }
        for item in found
    ]
