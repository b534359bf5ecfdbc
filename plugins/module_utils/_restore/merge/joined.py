"""A backup and a saved live topic, read as one backup."""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..._archive.archive import Archive, Listing
from ..._archive.catalog import Chosen
from ..._archive.manifest import Backup, GroupOffset, PartitionBackup, Segment
from ..._batches.batches import Buffer, walk
from ..pipeline.rewrite_select import Selection, tally
from .entry import Saved

# A batch begins with its base offset, which its CRC does not cover.
_BASE_OFFSET = struct.Struct(">q")


class Joint(NamedTuple):
    """The live records from `first` on follow the backup's, at offsets that are `shift` higher."""

    first: int
    shift: int


def joint_of(backup: range, live: range, same_until: int) -> Joint:
    """Both are the offsets of one partition."""
    first = max(min(backup.stop, same_until), live.start)
    return Joint(first, 0 if same_until >= backup.stop else backup.stop - first)


def span_of(partitions: Sequence[PartitionBackup], number: int) -> range:
    return (
        range(partitions[number].start_offset, partitions[number].end_offset) if number < len(partitions) else range(0)
    )


class _Moved(NamedTuple):
    archive: Archive
    segment: Segment
    shift: int
    without_producer: int | None
    """If given, its batches are left out, and the others close up."""


class JoinedArchive(Archive):
    def __init__(self, backup: Archive) -> None:
        super().__init__(backup.storage)
        self.moved: dict[Segment, _Moved] = {}
        self._backup = backup

    def listing(self) -> Listing:
        return self._backup.listing()

    def load(self, backup_id: str) -> Backup | None:
        return self._backup.load(backup_id)

    def _stored(self, segment: Segment) -> _Moved:
        return self.moved.get(segment) or _Moved(self._backup, segment, 0, None)

    def read(self, segment: Segment) -> Iterator[Buffer]:
        archive, stored, shift, without_producer = self._stored(segment)
        for data in archive.read(stored):
            if without_producer is not None:
                yield _closed_up(data, without_producer, segment.start_offset)
            else:
                yield _shifted(data, shift) if shift else data

    def memory(self, segment: Segment) -> int:
        archive, stored, *moves = self._stored(segment)
        return archive.memory(stored) + (stored.raw_size if any(moves) else 0)

    def check(self, segment: Segment) -> None:
        archive, stored, *_moves = self._stored(segment)
        archive.check(stored)

    def absent(self, segments: Iterable[Segment]) -> dict[Segment, str]:
        return self._ask_each(segments, lambda archive: archive.absent)

    def archived(self, segments: Iterable[Segment]) -> dict[Segment, str]:
        return self._ask_each(segments, lambda archive: archive.archived)

    def _ask_each(
        self,
        segments: Iterable[Segment],
        question: Callable[[Archive], Callable[[Iterable[Segment]], dict[Segment, str]]],
    ) -> dict[Segment, str]:
        by_archive: defaultdict[Archive, dict[Segment, Segment]] = defaultdict(dict)
        for segment in segments:
            archive, stored, *_moves = self._stored(segment)
            by_archive[archive][stored] = segment
        return {
            ours[stored]: why for archive, ours in by_archive.items() for stored, why in question(archive)(ours).items()
        }


def _shifted(data: Buffer, shift: int) -> bytearray:
    moved = bytearray(data)
    for batch in walk(data):
        _BASE_OFFSET.pack_into(moved, batch.position, batch.base_offset + shift)
    return moved


def _closed_up(data: Buffer, without_producer: int, offset: int) -> bytearray:
    kept = bytearray()
    for batch in walk(data):
        if batch.producer_id != without_producer:
            kept += _BASE_OFFSET.pack(offset) + memoryview(data)[batch.position + _BASE_OFFSET.size : batch.end]
            offset += batch.last_offset_delta + 1
    return kept


def joined(backup: Chosen, live: Chosen, saved: Saved) -> Chosen:
    """Each group is on the first record that it has not read."""
    archive, partitions, groups = JoinedArchive(backup.archive), [], list[GroupOffset]()
    for number in range(max(len(backup.topic.partitions), len(live.topic.partitions))):
        old, new = (
            each.topic.partitions[number] if number < len(each.topic.partitions) else PartitionBackup(number, 0, 0, 0)
            for each in (backup, live)
        )
        positions = {each.group: each for each in backup.topic.groups or () if each.partition == number}
        if saved.without_producer is not None:
            partitions.append(_with_strangers(archive, old, live.archive, new, saved.without_producer))
            groups += positions.values()
            continue
        same_until = saved.same_until[number] if number < len(saved.same_until) else 0
        joint = joint_of(span_of([old], 0), span_of([new], 0), same_until)
        partitions.append(_with_live(archive, old, live.archive, new, joint, same_until))
        if live.topic.topic_id == backup.topic.topic_id:
            positions = {}  # The live ones are newer, and a group that has none has been removed.
        for now in (each for each in live.topic.groups or () if each.partition == number):
            then = positions[now.group].offset if now.group in positions else old.start_offset
            unread = max(then, min(now.offset, same_until))
            if not joint.shift and same_until >= old.end_offset:
                positions[now.group] = now
            elif backup.topic.groups is not None and _has_records_from(backup.archive, old, unread):
                positions[now.group] = now._replace(offset=unread)
            else:
                positions[now.group] = now._replace(offset=max(now.offset, joint.first) + joint.shift)
        groups += positions.values()
    topic = replace(backup.topic, partitions=tuple(partitions), groups=tuple(sorted(groups)))
    return Chosen(archive, backup.backup, topic)


def _with_live(
    archive: JoinedArchive, old: PartitionBackup, live: Archive, new: PartitionBackup, joint: Joint, same_until: int
) -> PartitionBackup:
    first, shift = joint
    if same_until >= old.end_offset and (new.start_offset < old.start_offset or old.end_offset == 0):
        # The live topic reaches further back than the backup.
        old, first = replace(old, start_offset=new.start_offset, segments=(), gaps=()), new.start_offset
    added = []
    for stored in (segment for segment in new.segments if segment.end_offset > first):
        start, records = max(stored.start_offset, first), stored.records
        if start > stored.start_offset:
            records = sum(tally(data, Selection(start)).records for data in live.read(stored))
        if records:
            added.append(
                stored._replace(start_offset=start + shift, end_offset=stored.end_offset + shift, records=records)
            )
            archive.moved[added[-1]] = _Moved(live, stored, shift, None)
    return replace(old, end_offset=max(old.end_offset, new.end_offset + shift), segments=(*old.segments, *added))


def _with_strangers(
    archive: JoinedArchive, old: PartitionBackup, live: Archive, new: PartitionBackup, producer_id: int
) -> PartitionBackup:
    end, added = old.end_offset, []
    for stored in new.segments:
        if batches := [batch for data in live.read(stored) for batch in walk(_closed_up(data, producer_id, end))]:
            records = sum(batch.records for batch in batches)
            added.append(stored._replace(start_offset=end, end_offset=batches[-1].next_offset, records=records))
            archive.moved[added[-1]], end = _Moved(live, stored, 0, producer_id), batches[-1].next_offset
    return replace(old, end_offset=end, segments=(*old.segments, *added))


def _has_records_from(archive: Archive, partition: PartitionBackup, offset: int) -> bool:
    for segment in reversed(partition.segments):
        if segment.start_offset >= offset:
            return True
        if segment.end_offset > offset:
            return any(tally(data, Selection(offset)).records for data in archive.read(segment))
    return False
