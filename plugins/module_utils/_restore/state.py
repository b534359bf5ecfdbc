"""All that a plan of restores rests on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .._api.acls import AclListing
from .._archive.catalog import Chosen
from .._archive.manifest import GroupOffset
from .._model.configs import Edits
from .._model.topics import Topic, TopicPartition
from .._plan.config_classes import Values
from .._plan.retention import Logs
from .._topics.configs import ConfigState
from . import limits
from .jobs import WRITING, Job, Request
from .pipeline.scan import PartitionScan


@dataclass
class RestoreTarget:
    """One topic to restore into, filled in as it is read."""

    name: str
    request: Request
    chosen: Chosen
    topic: Topic | None
    job: Job | None = None
    """This same restore, begun earlier."""
    obstacle: str | None = None
    """Why only `replace` will do: another restore is unfinished, or this one's records were cut away."""
    stale_jobs: frozenset[str] = frozenset()
    """The subjects of jobs of an earlier topic of this name, or of the one being replaced."""
    held: Mapping[int, int] = field(default_factory=dict)
    """The offsets that each partition holds now."""
    replaced: bool = False
    outgrown: Job | None = None
    """This same task's restore of what the backup's id held then: an OSO archive grows under one id."""
    created_earlier: bool = False
    """By a run of this restore that was killed before it journalled its job."""
    config: Edits = field(default_factory=dict)
    values: Values = field(default_factory=dict)
    """The configs that will be in force at the end."""
    groups: Sequence[GroupOffset] = ()
    scans: dict[TopicPartition, PartitionScan] = field(default_factory=dict)
    written: dict[TopicPartition, int] = field(default_factory=dict)

    @property
    def kept(self) -> Topic | None:
        """The topic that is there, if it is the one that gets the records."""
        return None if self.replaced else self.topic

    @property
    def writing(self) -> bool:
        return self.job is None or self.job.stage == WRITING

    @property
    def partitions(self) -> Sequence[int]:
        return self.request.partitions or range(len(self.chosen.topic.partitions))

    @property
    def in_the_way(self) -> int:
        """Records that the restored ones would be mixed with."""
        wanted = self.request.partitions
        return 0 if self.job else sum(count for number, count in self.held.items() if not wanted or number in wanted)

    @property
    def records(self) -> int:
        return self.job.records if self.job else sum(scan.source.records for scan in self.scans.values())

    def to_borrow(self, now_ms: int) -> dict[str, str]:
        times = [part.segment.max_timestamp for scan in self.scans.values() for part in scan.source.parts]
        known = [time for time in times if time is not None]
        return limits.to_borrow(self.values, max(known, default=0) if len(known) == len(times) else None, now_ms)

    def remaining(self, key: TopicPartition) -> int:
        return self.scans[key].source.records - self.written.get(key, 0)


class RestoreState(NamedTuple):
    targets: Sequence[RestoreTarget] = ()
    finished: Sequence[Job] = ()
    configs: ConfigState = ConfigState()
    logs_to_delete: Logs = Logs()
    acls: AclListing = AclListing(frozenset())
    live_groups: Mapping[str, frozenset[str]] = {}
    """By target: those that read it now, and those to be placed in it that have members."""
    brokers: int = 0
    now_ms: int = 0
    warnings: Sequence[str] = ()
