"""A temporary retention: lower it, wait for Kafka to drop the segments, put it back."""

from __future__ import annotations

import time
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._api.configs import read_broker_settings
from .._api.offsets import DELETE_RECORDS, EARLIEST, delete_records, read_offsets
from .._engine.session import Session
from .._errors import ClusterError, listed, raise_all
from .._journal.borrowing import borrowed
from .._model.topics import Topic, TopicPartition
from .._plan.config_classes import SEGMENT_SIZE
from .._plan.plan import Loss, TopicChange, offset_list
from .._plan.retention import Cut, Logs, expiry_loss
from .._runtime.backoff import Backoff
from .._topics.config_keys import shown_value
from .._topics.configs import ConfigState
from .._units import show_duration, whole_number

_CHECK_INTERVAL = "log.retention.check.interval.ms"
_KAFKAS_CHECK_INTERVAL_MS = 300_000
_SECONDS_FOR_A_CHECK = 2.0
_MEANWHILE = "for as long as the task waits, records that come to pass the lowered limit expire too"


@dataclass(frozen=True)
class ExpireOnce(TopicChange):
    action = "expire"
    lowered: Mapping[str, str]
    usual: Mapping[str, str | None]
    loss: Loss
    aged_until: Mapping[TopicPartition, int]
    """Where the records that are too old end. Kafka leaves those that share a segment with younger ones."""

    def before(self) -> Mapping[str, object]:
        return {key: shown_value(key, self.usual[key]) for key in self.lowered}

    def after(self) -> Mapping[str, object]:
        return {key: shown_value(key, value, "for a while, then as before") for key, value in self.lowered.items()}

    def terms(self) -> Mapping[str, Any]:
        stops = {partition: span.stop for partition, span in self.loss.spans.items()}
        return {"config": dict(self.lowered), "offsets": offset_list(stops)}

    def losses(self) -> Sequence[Loss]:
        return [self.loss]

    def warnings(self) -> Sequence[str]:
        return [
            "Kafka drops whole segments. If this task is killed, the low retention stays until the next run and new "
            "records expire too; kafka_records with keep_size or before_time has no such risk"
        ]


def plan_temporary(state: ConfigState, named: Container[str]) -> tuple[list[ExpireOnce], list[str]]:
    """The changes, and warnings for the topics where lowering would drop nothing."""
    raise_all(
        (
            f"{name} has an unfinished {each.purpose}. Run that again to finish it first"
            for name, each in state.borrowed_configs.items()
            if each.resumable
        ),
        ClusterError,
    )
    changes = []
    for name, topic in state.topics.items():
        cut = state.cut(name)
        loss = expiry_loss(topic, cut, _without_slight_excess(state, topic, cut), named) if cut else None
        if loss is not None:
            lowered = {key: value for key, value in cut.limits.items() if key in state.wanted[name]}
            by_age = expiry_loss(topic, Cut(time_ms=cut.time_ms), state.logs, named)
            aged_until = {
                key: min(by_age.spans[key.partition].stop, state.logs.ranges[key].stable)
                for key in topic.topic_partitions
                if by_age and key.partition in by_age.spans
            }
            usual = state.values_after(name, {})
            changes.append(
                ExpireOnce(
                    name, topic.id, lowered, usual, loss._replace(open_ended=True, effects=(_MEANWHILE,)), aged_until
                )
            )
    idle = [name for name in state.topics if not state.cut(name)]
    reason = "the limit is no lower than its own, or its cleanup.policy lacks delete"
    return changes, [f"Nothing would expire in {listed(idle)}: {reason}"] if idle else []


def _without_slight_excess(state: ConfigState, topic: Topic, cut: Cut) -> Logs:
    """A partition less than a segment over the size limit would stay over it, and no run would be the last."""
    entry = state.configs[topic.name].get(SEGMENT_SIZE)
    segment = (whole_number(entry.value) if entry else None) or 0
    sizes = {key: state.logs.sizes[key] for key in topic.topic_partitions if key in state.logs.sizes}
    limit = cut.size or 0
    return state.logs._replace(
        sizes={key: 0 if limit and size < limit + segment else size for key, size in sizes.items()}
    )


def expire_once(session: Session, changes: Sequence[ExpireOnce], topics: Mapping[str, Topic], wait_ms: int) -> None:
    chosen = [topics[change.topic] for change in changes]
    borrowed_configs = {change.topic: change.lowered for change in changes}
    with (
        session.claims.hold([topic.identity for topic in chosen]),
        borrowed(session.journal, chosen, borrowed_configs, "temporary retention"),
    ):
        session.record_partly(changes)
        _await_a_retention_check(session, changes, wait_ms)
    _trim(session, {key: offset for change in changes for key, offset in change.aged_until.items()}, topics)
    session.record(changes)


def _await_a_retention_check(session: Session, changes: Sequence[ExpireOnce], wait_ms: int) -> None:
    """One check drops all that it can, so a log start that moves, or an interval that passes, ends the wait."""
    interval = (read_broker_settings(session.cluster, [_CHECK_INTERVAL]) or {}).get(_CHECK_INTERVAL)
    interval_ms = (whole_number(interval.value) if interval else None) or _KAFKAS_CHECK_INTERVAL_MS
    checked_at = time.monotonic() + interval_ms / 1000 + _SECONDS_FOR_A_CHECK
    waiting = {
        TopicPartition(change.topic, partition): span.start
        for change in changes
        for partition, span in change.loss.spans.items()
    }
    session.progress.say(f"Waiting for Kafka's retention check, which runs every {show_duration(interval_ms)}")
    for _attempt in Backoff(wait_ms / 1000):
        session.require_same_topics({change.topic: change.topic_id for change in changes})
        starts = read_offsets(session.cluster, waiting, EARLIEST)
        waiting = {key: start for key, start in waiting.items() if starts[key] <= start}
        if not waiting or time.monotonic() >= checked_at:
            return
    raise ClusterError(
        f"Nothing expired in {listed(waiting)} within {show_duration(wait_ms)}, and the retention is put back. "
        f"Kafka checks every {show_duration(interval_ms)}: raise wait_timeout above that, or use kafka_records"
    )


def _trim(session: Session, offsets: Mapping[TopicPartition, int], topics: Mapping[str, Topic]) -> None:
    """Remove the old records that Kafka left, so that the plan comes true and a second run finds nothing."""
    starts = read_offsets(session.cluster, offsets, EARLIEST)
    left = {key: offset for key, offset in offsets.items() if starts[key] < offset}
    session.require_same_topics({key.topic: topics[key.topic].id for key in left})
    allowed = [
        key for key in left if session.cluster.supports(DELETE_RECORDS) and not topics[key.topic].lacks("delete")
    ]
    outcomes = delete_records(session.cluster, {key: left[key] for key in allowed})
    if kept := [key for key in left if key not in outcomes or outcomes[key].code]:
        session.warn(
            f"Old records that share a segment with younger ones remain in {listed(kept)}. "
            "Removing those needs DeleteRecords, and the right to delete on the topic"
        )
