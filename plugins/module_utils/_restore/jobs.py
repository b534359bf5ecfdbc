"""A restore of one topic as the journal holds it. Progress is not there: the target's own log tells that."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from .._archive.native import LATEST
from .._errors import ClusterError
from .._journal.journal import Journal
from .._model.topics import TopicPartition
from .._plan.plan import offset_list, offset_map
from .._units import show_time
from .options import Bound
from .pipeline.source import Window

RESTORE = "restore"
# After WRITTEN the configs go back, so the log may no longer show what was written, and is never asked again.
WRITING, WRITTEN, FINISHED = "writing", "written", "finished"
ABANDONED = "abandoned"


@dataclass(frozen=True)
class Request:
    """What is restored into a topic. Two runs with the same request are one restore."""

    source: str
    backup_id: str
    latest: bool
    partitions: tuple[int, ...] | None
    from_time: Bound
    until_time: Bound

    @property
    def window(self) -> Window:
        bounds = {"from_time": self.from_time.time, "until_time": self.until_time.time}
        return Window(**{name: time for name, time in bounds.items() if time is not None})

    def answers(self, asked: Request) -> bool:
        """Whether this earlier request is what `asked` means, given that `latest` and "so long ago" move."""
        bounds = ((self.from_time, asked.from_time), (self.until_time, asked.until_time))
        return (
            (self.source, self.partitions) == (asked.source, asked.partitions)
            and (self.backup_id == asked.backup_id or (self.latest and asked.backup_id == LATEST))
            and all(own.time == new.time or (new.ago is not None and own.ago == new.ago) for own, new in bounds)
        )

    def __str__(self) -> str:
        bounds = {"from_time": self.from_time.time, "until_time": self.until_time.time}
        options = [f"backup_id {self.backup_id}", f"topic {self.source}"]
        options += [f"{name} {show_time(time)}" for name, time in bounds.items() if time is not None]
        return ", ".join(options + ([f"partition_ids {list(self.partitions)}"] if self.partitions else []))


def identity_without_id(name: str) -> str:
    return f"name:{name}"


@dataclass(frozen=True)
class Job:
    topic: str
    topic_id: str | None
    request: Request
    taken_at: int
    """With the backup's id, this tells it from another backup of that id."""
    producer_id: int
    starts: Mapping[int, int]
    """Each partition's end before the first write."""
    records: int
    created: bool
    acls: bool
    stage: str = WRITING
    flaws: Sequence[str] = ()
    """Where the finished log shows records doubled or missing."""
    verified: Sequence[int] = ()
    """The partitions that a share has compared with the backup."""

    @property
    def identity(self) -> str:
        return self.topic_id or identity_without_id(self.topic)

    @property
    def subject(self) -> str:
        return f"{self.identity}/{self.producer_id}"

    @property
    def start_offsets(self) -> dict[TopicPartition, int]:
        return {TopicPartition(self.topic, partition): start for partition, start in self.starts.items()}

    def fits(self, ends: Mapping[TopicPartition, int]) -> bool:
        """Whether the log could be the one that it wrote. Without topic ids, only this tells it from a namesake."""
        grown = [ends.get(key, -1) - start for key, start in self.start_offsets.items()]
        return min(grown, default=0) >= 0 and (self.stage in (WRITING, ABANDONED) or sum(grown) >= self.records)

    def body(self) -> dict[str, Any]:
        own = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "request"}
        return {**own, **vars(self.request), "starts": offset_list(self.starts)}

    @classmethod
    def from_body(cls, body: Mapping[str, Any]) -> Job:
        request = Request(
            source=body["source"],
            backup_id=body["backup_id"],
            latest=body["latest"],
            partitions=None if body["partitions"] is None else tuple(body["partitions"]),
            from_time=Bound(*body["from_time"]),
            until_time=Bound(*body["until_time"]),
        )
        body = {"verified": (), **body}
        plain = {field.name: body[field.name] for field in fields(cls) if field.name not in ("request", "starts")}
        return cls(request=request, starts=offset_map(body["starts"]), **plain)


def read_jobs(journal: Journal) -> defaultdict[str, list[Job]]:
    """By the identity of their topic, the newest first."""
    jobs: defaultdict[str, list[Job]] = defaultdict(list)
    for subject, entry in sorted(journal.entries(RESTORE).items(), key=lambda item: -item[1].offset):
        try:
            job = Job.from_body(entry.body)
        except (KeyError, TypeError) as error:
            raise ClusterError(f"The entry {RESTORE}/{subject} in the journal {journal.name} is damaged") from error
        jobs[job.identity].append(job)
    return jobs


def write_jobs(journal: Journal, jobs: Iterable[Job]) -> None:
    journal.write(RESTORE, {job.subject: job.body() for job in jobs})
