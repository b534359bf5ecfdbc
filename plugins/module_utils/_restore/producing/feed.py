"""A feed is one partition being written: where it stands, and what is to be sent next."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from enum import Enum, auto
from typing import NamedTuple, Protocol

from ..._archive.reading.source import Part, PartitionSource
from ..._archive.segments import DamagedSegmentError, damaged
from ..._batches.rewriting.packer import Outgoing
from ..._errors import StorageError
from ..._model.topics import TopicPartition

CLOUD_READERS = 16
_EPOCH = 0


class WritePosition(NamedTuple):
    """So many sequence numbers are used, by records and fillers, and all that was written lies below this offset."""

    sequence: int
    offset: int


class Batch(NamedTuple):
    data: bytes
    records: int

    @classmethod
    def of(cls, outgoing: Outgoing, producer_id: int, sequence: int) -> Batch:
        return cls(outgoing.header(producer_id, _EPOCH, sequence) + outgoing.body, outgoing.records)


class Markers(NamedTuple):
    offsets: int


class Stop(Enum):
    """Where writing pauses, in this order, for a step that the workers do not take."""

    FIRST_OFFSET = auto()
    LAST_FILLER = auto()
    AFTER_LAST_FILLER = auto()
    """One record further, which closes the segment that holds the fillers."""
    END = auto()


class Feed(Protocol):
    key: TopicPartition
    source: PartitionSource
    producer_id: int
    size_limit: int
    """The largest batch that the topic takes."""
    position: WritePosition
    stop: Stop
    needs_markers: bool
    end_offset: int
    """Up to here no other producer may write. 0 if others may write anywhere."""

    @property
    def remaining(self) -> int:
        """The offsets that it has yet to take before its stop."""

    @property
    def records_remaining(self) -> int:
        """The backup's records among those. It may read a segment."""

    def open(self, pool: Executor | None, size_limit: int) -> None:
        """Start reading at the position."""

    def close(self) -> None: ...

    def next(self, coalesce_below: int) -> Batch | Markers | None:
        """None at the stop."""

    def after(self, base_offset: int, records: int) -> WritePosition:
        """Where it stands once Kafka has put its batch at this offset. Raises if the batch must not lie there."""

    def position_in(self, last: WritePosition, end: int, *, only_markers: bool) -> WritePosition | None:
        """Where it stands, if its last batch ends at `last` and the offsets up to `end` were taken since.

        None if that is not a log that it would have written.
        """


@contextmanager
def reading(source: PartitionSource, part: Part) -> Iterator[None]:
    """Names the segment in any error of its records."""
    try:
        yield
    except DamagedSegmentError:
        raise
    except StorageError as error:
        raise damaged(source.archive.storage, part.segment, f"cannot be read: {error}") from error
