"""Reading what the guards need to know about topics that stand to lose records."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from .._api.counting import count_committed
from .._api.groups.readers import read_readers
from .._api.offsets import list_offsets
from .._api.topics import list_topics
from .._errors import ClusterError, listed
from .._model.readers import Readers
from .._model.topics import TopicPartition
from .._plan.guards import Evidence, Policy
from .._plan.plan import Loss, LossKind
from .._protocol import codes
from .session import Session

# A group further behind than this is not merely short of the last transaction's marker.
_LONGEST_TAIL_READ = 10_000


def gather_evidence(session: Session, losses: Sequence[Loss], policy: Policy) -> Evidence:
    acls = session.acls
    names = sorted({loss.topic for loss in losses})
    topics = {} if acls.known else list_topics(session.cluster, names, rights=True).topics
    readers = _read_readers(session, losses, policy)
    return Evidence(
        protections=sorted(acl for acl in acls.acls if acl.is_protection),
        acl_unreadable_reason=None if acls.known else acls.why_not,
        acls_forbidden=acls.code in codes.FORBIDDEN,
        rights={name: topic.rights for name, topic in topics.items()},
        readers=readers,
        read_to_the_end=_read_to_the_end(session, losses, readers) if policy.require_consumed else frozenset(),
        recent_writes={} if policy.require_idle_ms is None else _recent_writes(session, names, policy.require_idle_ms),
    )


def _read_readers(session: Session, losses: Sequence[Loss], policy: Policy) -> Readers:
    if not policy.require_consumed:
        deleted = [loss.topic for loss in losses if loss.kind is LossKind.DELETE and "in_use" not in policy.allow]
        return read_readers(session.cluster, deleted, offsets=False) if deleted else Readers()
    readers = read_readers(session.cluster, {loss.topic for loss in losses})
    read = {key.topic for reader in readers.groups for key in reader.offsets}
    read.update(topic for reader in readers.groups for topic in reader.live_topics)
    if ignored := sorted({loss.topic for loss in losses if loss.records} - read):
        session.warn(f"require_consumed has nothing to go by: no group reads {listed(ignored)}")
    return readers


def _read_to_the_end(
    session: Session, losses: Sequence[Loss], readers: Readers
) -> frozenset[tuple[TopicPartition, int]]:
    """A consumer that has read everything still stands before the last transaction's marker."""

    spans = {TopicPartition(loss.topic, partition): span for loss in losses for partition, span in loss.spans.items()}
    behind: defaultdict[TopicPartition, set[int]] = defaultdict(set)
    for reader in readers.groups:
        for key, offset in reader.offsets.items():
            span = spans.get(key, range(0))
            if 0 < span.stop - max(offset, span.start) <= _LONGEST_TAIL_READ:
                behind[key].add(max(offset, span.start))
    done: set[tuple[TopicPartition, int]] = set()
    while foremost := {key: max(positions) for key, positions in behind.items() if positions}:
        try:
            counts = count_committed(session.cluster, {key: range(at, spans[key].stop) for key, at in foremost.items()})
        except ClusterError:
            break  # Without Read on the topic, every offset counts as a record.
        for key, position in foremost.items():
            behind[key] = set() if counts[key] else behind[key] - {position}
            if not counts[key]:
                done.add((key, position))
    return frozenset(done)


def _recent_writes(session: Session, names: Sequence[str], idle_ms: int) -> dict[str, int]:
    topics = list_topics(session.cluster, names).topics.values()
    since = max(session.now_ms - idle_ms, 0)
    found = list_offsets(session.cluster, {key: since for topic in topics for key in topic.topic_partitions})
    return {key.topic: entry.timestamp for key, entry in sorted(found.items(), key=lambda item: item[1].timestamp)}
