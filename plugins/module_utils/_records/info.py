"""kafka_records_info: the first, the last or a range of records."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._api.offsets import list_offsets, read_ranges
from .._api.topics import select_topics
from .._batches.records import Record
from .._client.cluster import Cluster
from .._client.routing import chunks
from .._engine.session import Session
from .._errors import InputError, listed
from .._model.topics import LogRanges, TopicPartition
from .._options.params import Params
from .._options.partitions import choose_partitions, partition_ids
from .._options.selection import Selection
from .._units import counted, parse_count, parse_size, parse_time, show_size
from .render import render
from .scanning import Span, scan, windows_from_the_end

_DEFAULT_LAST = 10
_MOST_RECORDS = 100_000
_MOST_BYTES = 8 << 20
_PARTITIONS_AT_ONCE = 16
# Roughly what a record's topic, offset, times and field names add to a result.
_BYTES_A_RECORD = 200


class _Kept:
    """One partition's records, within the result's limits, so that memory is bounded too."""

    def __init__(self, most_records: int, most_bytes: int) -> None:
        self.records: deque[Record] = deque()
        self.size = 0
        self.cut_short = False
        self.most_records, self.most_bytes = most_records, most_bytes

    @property
    def full(self) -> bool:
        return self.cut_short or len(self.records) >= self.most_records

    def add(self, record: Record, *, at_the_front: bool = False) -> None:
        """Keep it if there is room."""
        if not self.full:
            self.cut_short = self.size + _size(record) > self.most_bytes
        if not self.full:
            self.size += _size(record)
            (self.records.appendleft if at_the_front else self.records.append)(record)


class _Tail:
    """The newest records of one window: one more than can be kept, so that being cut short shows."""

    def __init__(self, kept: _Kept) -> None:
        self._kept = kept
        self._records: deque[Record] = deque()
        self._size = 0

    def add(self, record: Record) -> None:
        self._records.append(record)
        self._size += _size(record)
        kept = self._kept
        while len(self._records) > kept.most_records or self._size - _size(self._records[0]) > kept.most_bytes:
            self._size -= _size(self._records.popleft())

    def hand_over(self) -> None:
        for record in reversed(self._records):
            self._kept.add(record, at_the_front=True)


def _size(record: Record) -> int:
    headers = sum(len(name) + len(value or b"") + 40 for name, value in record.headers)
    return len(record.key or b"") + len(record.value or b"") + headers + _BYTES_A_RECORD


class RecordsQuery:
    def __init__(self, session: Session, params: Params) -> None:
        self._session = session
        self._selection = Selection.from_params(params)
        self._partition_ids = partition_ids(params)
        self._committed = params["isolation_level"] == "read_committed"
        self._max_records = parse_count(params["max_records"], "max_records", least=1, most=_MOST_RECORDS)
        self._max_bytes = parse_size(params["max_bytes"], "max_bytes")
        if self._max_bytes > _MOST_BYTES:
            raise InputError(f"max_bytes is at most {show_size(_MOST_BYTES)}. For more, use kafka_backup")
        given = {name: value for name, value in params.items() if value is not None}
        self._counts = {name: parse_count(given[name], name, least=1) for name in ("first", "last") if name in given}
        self._bounds: dict[str, int] = {
            name: parse_count(given[name], name) for name in ("from_offset", "until_offset") if name in given
        }
        for name in given.keys() & {"from_time", "until_time"}:
            self._bounds[name] = parse_time(given[name], name, session.now_ms, session.warn)
        for unit in ("offset", "time"):
            if self._bounds.get(f"from_{unit}", 0) > self._bounds.get(f"until_{unit}", 2**63):
                raise InputError(f"from_{unit} lies after until_{unit}, so no record could match. Swap them")
        if not self._counts and not self._bounds:
            self._counts["last"] = _DEFAULT_LAST

    def run(self) -> Mapping[str, object]:
        cluster = self._session.cluster
        partitions = choose_partitions(select_topics(cluster, self._selection).values(), self._partition_ids)
        ranges = read_ranges(cluster, partitions)
        spans = self._spans(cluster, ranges)
        result = _Kept(self._max_records + 1, self._max_bytes)
        records: list[dict[str, Any]] = []
        for partition, kept in self._read(cluster, spans):
            room = len(result.records)
            newest_first = "last" in self._counts
            for record in reversed(kept.records) if newest_first else kept.records:
                result.add(record)
            taken = list(result.records)[room : self._max_records]
            records += (self._rendered(partition, record) for record in sorted(taken, key=lambda item: item.offset))
            result.cut_short |= kept.cut_short
            if result.full:
                break
        self._warn(records, ranges, truncated=result.full)
        return {
            "records": records,
            "truncated": result.full,
            "partitions": [
                {**key._asdict(), "start_offset": log.start, "stable_offset": log.stable, "end_offset": log.end}
                for key, log in ranges.items()
            ],
        }

    def _rendered(self, partition: TopicPartition, record: Record) -> dict[str, Any]:
        return render(partition, record, self._session.params["key_format"], self._session.params["format"])

    def _spans(self, cluster: Cluster, ranges: LogRanges) -> dict[TopicPartition, Span]:
        def first_at(time: int) -> dict[TopicPartition, int]:
            found = list_offsets(cluster, dict.fromkeys(ranges, time))
            return {key: found[key].offset if key in found else log.end for key, log in ranges.items()}

        bounds = self._bounds
        starts = first_at(bounds["from_time"]) if "from_time" in bounds else {}
        ends = first_at(bounds["until_time"] + 1) if "until_time" in bounds else {}
        return {
            key: Span(
                max(log.start, bounds.get("from_offset", 0), starts.get(key, 0)),
                min(
                    log.stable if self._committed else log.end,
                    bounds.get("until_offset", log.end) + 1,
                    ends.get(key, log.end),
                ),
            )
            for key, log in ranges.items()
        }

    def _read(self, cluster: Cluster, spans: Mapping[TopicPartition, Span]) -> Iterator[tuple[TopicPartition, _Kept]]:
        most = min([*self._counts.values(), self._max_records + 1])
        for keys in chunks([key for key, span in spans.items() if span.start < span.end], _PARTITIONS_AT_ONCE):
            kept = {key: _Kept(most, self._max_bytes) for key in keys}
            read = self._read_backwards if "last" in self._counts else self._read_forwards
            read(cluster, {key: spans[key] for key in keys}, kept)
            yield from kept.items()

    def _read_forwards(
        self, cluster: Cluster, spans: Mapping[TopicPartition, Span], kept: Mapping[TopicPartition, _Kept]
    ) -> None:
        for key, record in scan(cluster, spans, committed=self._committed, satisfied=lambda at: kept[at].full):
            kept[key].add(record)

    def _read_backwards(
        self, cluster: Cluster, spans: Mapping[TopicPartition, Span], kept: Mapping[TopicPartition, _Kept]
    ) -> None:
        width = min(self._counts["last"], self._max_records) + 1
        for windows in windows_from_the_end(spans, width, lambda at: kept[at].full):
            tails = {key: _Tail(kept[key]) for key in windows}
            for key, record in scan(cluster, windows, committed=self._committed):
                tails[key].add(record)
            for tail in tails.values():
                tail.hand_over()

    def _warn(self, records: Sequence[Mapping[str, Any]], ranges: LogRanges, *, truncated: bool) -> None:
        warn, params = self._session.warn, self._session.params
        if truncated:
            limit = "max_records" if len(records) == self._max_records else "max_bytes"
            warn(f"More records match than {limit} allows, so only {len(records):,} are returned")
        for option, what in (("key_format", "key"), ("format", "value")):
            if others := sum(record[option] not in (None, params[option]) for record in records):
                warn(f"{counted(others, what)} could not be given as {params[option]}; each record's {option} says how")
        if self._committed and (held := [key for key, log in ranges.items() if log.stable < log.end]):
            warn(f"An open transaction hides the newest records of {listed(held)}")


def query_records(session: Session, params: Params) -> Mapping[str, object]:
    return RecordsQuery(session, params).run()
