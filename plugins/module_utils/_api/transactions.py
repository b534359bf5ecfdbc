"""Listing, describing and ending transactions."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from .._client.cluster import Cluster
from .._client.coordinators import UNUSED_IDS, Coordinated, list_everywhere
from .._client.routing import TRANSACTION, by_topic, send_sharded, to_any_broker, to_coordinators, to_leaders, values
from .._errors import ClusterError
from .._model.topics import TopicPartition
from .._model.transactions import FENCE_TIMEOUT_MS, OpenTransaction, Transaction
from .._protocol import codes
from .._protocol.codes import ItemResult
from .._protocol.messages import Api, Fields
from .groups.listing import state_name
from .groups.offsets import partition_codes
from .offsets import LEADER_RETRIES, partition_problem
from .producer_ids import INIT_PRODUCER_ID

LIST_TRANSACTIONS = Api("ListTransactions", 0, 0, "3.0")
DESCRIBE_TRANSACTIONS = Api("DescribeTransactions", 0, 0, "3.0")
DESCRIBE_PRODUCERS = Api("DescribeProducers", 0, 0, "3.0")
END_TXN = Api("EndTxn", 3, 3)
WRITE_TXN_MARKERS = Api("WriteTxnMarkers", 1, 1, "3.0", writes=True)
CONCURRENT_TRANSACTIONS, ID_FORBIDDEN, _ID_NOT_FOUND = 51, 53, 105
_IDS_A_REQUEST = 1000


def _probe(cluster: Cluster, node: int, ids: Sequence[str]) -> dict[str, int]:
    reply = cluster.call(node, DESCRIBE_TRANSACTIONS, {"transactional_ids": ids})
    return {entry.transactional_id: entry.error_code for entry in reply.transaction_states}


_TRANSACTIONS = Coordinated("transactions", "__transaction_state", _probe)


def list_transactions(cluster: Cluster, producer_ids: Collection[int] = ()) -> dict[str, str]:
    """The state of each transactional id that the caller may describe, or only of these producers' ids."""
    replies = list_everywhere(cluster, _TRANSACTIONS, LIST_TRANSACTIONS, {"producer_id_filters": list(producer_ids)})
    entries = (entry for reply in replies.values() for entry in reply.transaction_states)
    return dict(sorted((entry.transactional_id, state_name(entry.transaction_state)) for entry in entries))


def forbidden_ids(cluster: Cluster, ids: Collection[str]) -> list[str]:
    """Asks any broker, since asking for a coordinator would create the state topic."""
    if not ids:
        return []
    entries = cluster.ask(DESCRIBE_TRANSACTIONS, {"transactional_ids": list(ids)}).transaction_states
    return [entry.transactional_id for entry in entries if entry.error_code == ID_FORBIDDEN]


def transactions_unreadable_reason(cluster: Cluster) -> str | None:
    if not forbidden_ids(cluster, UNUSED_IDS[:1]):
        return None
    right = codes.missing_right("describe", "transactional_id", "*")
    return f"Kafka lists only the transactions that the caller may describe: {right}"


def id_problem(doing: str, right: str, name: str, outcome: ItemResult[Any]) -> str:
    why = codes.missing_right(right, "transactional_id", name) if outcome.code == ID_FORBIDDEN else outcome.explanation
    return f"Cannot {doing} transactional id {name}: {why}"


def describe_transactions(cluster: Cluster, ids: Iterable[str]) -> dict[str, Transaction]:
    """Those of these listed ids that still exist."""

    def outcome(entry: Any) -> ItemResult[Transaction]:
        if entry.error_code:
            return ItemResult(0 if entry.error_code == _ID_NOT_FOUND else entry.error_code)
        partitions = (TopicPartition(item.topic, number) for item in entry.topics for number in item.partitions)
        found = Transaction(
            entry.transactional_id,
            state_name(entry.transaction_state),
            entry.producer_id,
            entry.producer_epoch,
            entry.transaction_timeout_ms,
            entry.transaction_start_time_ms,
            tuple(sorted(partitions)),
        )
        return ItemResult(0, None, found)

    results = send_sharded(
        cluster,
        DESCRIBE_TRANSACTIONS,
        ids,
        route=to_coordinators(TRANSACTION),
        request=lambda chunk: {"transactional_ids": list(chunk)},
        outcomes=lambda reply, chunk: ((entry.transactional_id, outcome(entry)) for entry in reply.transaction_states),
        most=_IDS_A_REQUEST,
    )
    return dict(sorted(values(results, lambda name, bad: id_problem("describe", "describe", name, bad)).items()))


def _topic_entries(partitions: Iterable[TopicPartition]) -> list[dict[str, Any]]:
    grouped = by_topic(partitions).items()
    return [{"name": topic, "partition_indexes": [key.partition for key in keys]} for topic, keys in grouped]


def unended_transactions(cluster: Cluster, partitions: Iterable[TopicPartition]) -> list[OpenTransaction]:
    """The leaders' view alone, which does not tell a hanging transaction from a healthy one."""

    def outcomes(reply: Any, asked: object) -> Iterable[tuple[TopicPartition, ItemResult[list[OpenTransaction]]]]:
        for topic in reply.topics:
            for item in topic.partitions:
                key = TopicPartition(topic.name, item.partition_index)
                found = [
                    OpenTransaction(
                        key,
                        entry.current_txn_start_offset,
                        entry.producer_id,
                        entry.producer_epoch,
                        entry.coordinator_epoch,
                        entry.last_timestamp,
                    )
                    for entry in item.active_producers
                    if entry.current_txn_start_offset >= 0
                ]
                yield key, ItemResult(item.error_code, item.error_message, found)

    results = send_sharded(
        cluster,
        DESCRIBE_PRODUCERS,
        partitions,
        route=to_leaders,
        request=lambda keys: {"topics": _topic_entries(keys)},
        outcomes=outcomes,
        retry_on=LEADER_RETRIES,
    )
    found = values(results, partition_problem("describe the producers of", "read"))
    return sorted(item for items in found.values() for item in items)


def read_open_transactions(cluster: Cluster, partitions: Iterable[TopicPartition]) -> list[OpenTransaction]:
    """The open transactions of these partitions, each judged healthy or hanging."""
    earlier = unended_transactions(cluster, partitions)
    if not earlier:
        return []
    described = describe_transactions(cluster, list_transactions(cluster, {item.producer_id for item in earlier}))
    owners = {transaction.producer_id: transaction for transaction in described.values()}
    # A coordinator lets go of a partition only after writing its marker. So one that it did not name, and that is
    # open both before and after we asked, has not just ended: it hangs.
    still_open = {item.identity for item in unended_transactions(cluster, {item.partition for item in earlier})}
    judged = []
    for item in earlier:
        owner = owners.get(item.producer_id)
        if item.identity in still_open:
            hanging = owner is None or item.partition not in owner.partitions
            judged.append(item._replace(transactional_id=owner.id if owner else None, hanging=hanging))
    if any(item.transactional_id is None for item in judged) and (why := transactions_unreadable_reason(cluster)):
        raise ClusterError(f"Cannot tell a hanging transaction from a healthy one. {why}")
    return judged


def fence_producers(cluster: Cluster, ids: Iterable[str]) -> dict[str, ItemResult[None]]:
    """Take the ids over, which aborts what is open and shuts their producers out. One request an id."""
    return send_sharded(
        cluster,
        INIT_PRODUCER_ID,
        ids,
        route=to_coordinators(TRANSACTION),
        request=lambda chunk: {"transactional_id": chunk[0], "transaction_timeout_ms": FENCE_TIMEOUT_MS},
        outcomes=lambda reply, chunk: [(chunk[0], ItemResult(reply.error_code))],
        most=1,
        retry_on=codes.PASSING | {CONCURRENT_TRANSACTIONS},
    )


def ids_that_cannot_be_fenced(cluster: Cluster, ids: Iterable[str]) -> list[str]:
    """Asks in the name of a producer that cannot exist. Any broker checks the right to write before it says so."""
    results: dict[str, ItemResult[None]] = send_sharded(
        cluster,
        END_TXN,
        ids,
        route=to_any_broker,
        request=lambda chunk: {"transactional_id": chunk[0], "producer_id": -2, "producer_epoch": -2},
        outcomes=lambda reply, chunk: [(chunk[0], ItemResult(reply.error_code))],
        most=1,
        retry_on=(codes.NETWORK_EXCEPTION,),
    )
    return [name for name, outcome in results.items() if outcome.code == ID_FORBIDDEN]


def abort_hanging(cluster: Cluster, hanging: Iterable[OpenTransaction]) -> dict[OpenTransaction, ItemResult[None]]:
    """Write the abort markers that no coordinator will. The leader refuses one whose producer epoch has passed."""

    def route(cluster: Cluster, items: Sequence[OpenTransaction], attempt: int) -> dict[OpenTransaction, Any]:
        leaders = to_leaders(cluster, [item.partition for item in items], attempt)
        return {item: leaders[item.partition] for item in items}

    def request(items: Sequence[OpenTransaction]) -> Fields:
        (item,) = items
        marker = {
            "producer_id": item.producer_id,
            "producer_epoch": item.producer_epoch,
            "transaction_result": False,
            "topics": _topic_entries([item.partition]),
            "coordinator_epoch": max(item.coordinator_epoch, 0),
        }
        return {"markers": [marker]}

    return send_sharded(
        cluster,
        WRITE_TXN_MARKERS,
        hanging,
        route=route,
        request=request,
        outcomes=lambda reply, items: (
            (items[0], ItemResult(code)) for marker in reply.markers for _key, code in partition_codes(marker.topics)
        ),
        most=1,
    )
