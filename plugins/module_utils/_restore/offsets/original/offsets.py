"""One topic's records, planned for their original offsets."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from ...._errors import Problem, WayOn
from ...._model.topics import TopicPartition
from ...._plan.config_classes import SEGMENT_SIZE
from ...._plan.offset_cost import Cost, limit_text
from ...._plan.plan import Refusal
from ...._units import counted, whole_number
from ...journal.jobs import Job
from ..records import TopicRecords
from ..written import AtOriginalOffsets, WrittenOffsets
from .cleaning import AROUND_CLEANING
from .feed import OriginalFeed
from .placement import Placement, place_as_begun

TAKE_NEW_OFFSETS = WayOn("To restore the records at new offsets", set={"offsets": "new"})
_LARGEST_SEGMENT = 2**31 - 1
_MOST_BYTES_A_FILLER = 10


@dataclass(frozen=True)
class OriginalOffsets:
    """See `Offsets`."""

    records: TopicRecords
    placements: Mapping[TopicPartition, Placement]
    bare_markers: bool = False
    why_no_markers: str | None = None
    """If it needs markers and cannot have them."""
    cost: Cost = field(default_factory=Cost)
    written: Mapping[TopicPartition, int] = field(default_factory=dict)

    @property
    def markers(self) -> int:
        return sum(each.markers for each in self.placements.values()) + self.records.holes_to_come

    @property
    def borrow(self) -> Mapping[str, str]:
        cleaned = {key: each for key, each in self.placements.items() if each.needs_cleaner}
        if not cleaned:
            return {}
        # Whether the record after the last filler closes a segment depends on that segment's first, so there is one.
        largest = max(
            2 * self.records.sources[key].raw_size + _MOST_BYTES_A_FILLER * each.fillers
            for key, each in cleaned.items()
        )
        if largest < (whole_number(self.records.values.get(SEGMENT_SIZE)) or _LARGEST_SEGMENT):
            return AROUND_CLEANING
        return {**AROUND_CLEANING, SEGMENT_SIZE: str(_LARGEST_SEGMENT)}

    @property
    def offset_map(self) -> None:
        return None

    @property
    def leads_in(self) -> bool:
        return any(each.start > each.first for each in self.placements.values())

    def problems(self) -> Iterator[Problem]:
        if self.why_no_markers:
            cause = (
                f"{self.records.name} cannot get its original offsets: {counted(self.markers, 'offset')} of it must "
                f"get a transaction marker, but {self.why_no_markers}"
            )
            yield Problem(cause, [TAKE_NEW_OFFSETS])

    def refusals(self) -> Iterator[Refusal]:
        name = self.records.name
        if self.cost.is_too_high and not self.records.job:
            reason = f"the original offsets of {name} take {self.cost}. That is over the limit of {limit_text()}"
            yield Refusal("fillers", name, reason, [TAKE_NEW_OFFSETS])

    def diff_lines(self) -> dict[str, str]:
        lines = {"offsets": "original"}
        if self.cost.fillers or self.cost.markers:
            lines["offsets without a record"] = str(self.cost)
        if self.cost.markers:
            lines["stays inexact"] = (
                "markers bear today's time, so a seek by time may land early, and retention may take longer"
            )
        elif self.records.values.get("message.timestamp.type") == "LogAppendTime":
            lines["stays inexact"] = "the records keep their times, but show the timestamp type CreateTime"
        return lines

    def begin(self, job: Job) -> Job:
        placements = {key.partition: each for key, each in self.placements.items()}
        return replace(
            job,
            # Where the plan found the log's end, so that a record written since is noticed.
            starts={number: each.first for number, each in placements.items()},
            log_starts={number: each.start for number, each in placements.items()},
            log_ends={number: each.end for number, each in placements.items()},
            clean_ends={number: each.clean_end for number, each in placements.items() if each.needs_cleaner},
            bare_markers=self.bare_markers,
        )

    def as_begun(self, job: Job) -> Self:
        if self.placements and self.begin(job) == job:
            return self
        saved, sources = self.records.saved.partitions, self.records.sources
        placements = {key: place_as_begun(saved[key.partition], source, job) for key, source in sources.items()}
        return replace(self, placements=placements, bare_markers=job.bare_markers)

    def feed(self, key: TopicPartition, job: Job, log_start: int) -> OriginalFeed:
        return OriginalFeed(
            key,
            self.records.sources[key],
            job.producer_id,
            self.records.size_limit,
            self.placements[key],
            log_start=log_start,
            awaits_cleaner=job.awaits_cleaner,
        )

    def known_offsets(self, key: TopicPartition, job: Job, log_end: int) -> AtOriginalOffsets:
        return AtOriginalOffsets(range(self.placements[key].start, self.placements[key].end))

    def final_offset_map(self, written: Mapping[TopicPartition, WrittenOffsets]) -> None:
        return None
