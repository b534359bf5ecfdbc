"""Erasing keys from every backup: write the segments anew without them, repoint the manifests, and sweep."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from .._batches.batches import Batch, BatchError, walk
from .._batches.records import Record
from .._batches.search import records_with_keys
from .._errors import StorageError, listed
from .._runtime.progress import Progress
from . import manifest_json
from .erasures import without_records
from .history import History
from .index import IndexWriter
from .layout import SEGMENTS, manifest_key
from .locks import Lock
from .manifest import PAGE, Backup, Segment, with_segments
from .native import NativeArchive
from .removal import our_files
from .segments import checksum, read_segment, unzstd_frames, zstd_frame

Place = tuple[str, int]
"""A segment's file and position. Backups that begin inside a segment list it with different offsets."""


class Found(NamedTuple):
    """Where a storage holds some keys."""

    records: Mapping[str, int]  # by topic
    backup_ids: Mapping[str, Collection[str]]  # by topic
    ends: Mapping[str, Mapping[str, Mapping[int, int]]]  # by topic, topic id and partition
    places: frozenset[Place]
    files: frozenset[str]
    """Those with a place, or with the keys in a part that no backup lists any longer."""


def _backups(archive: NativeArchive, history: History) -> Iterator[Backup]:
    if history.unreadable:
        raise StorageError(
            "Nothing was erased, since an unreadable backup may hold the keys. "
            f"{listed(history.unreadable.values(), '; ')}. "
            "Remove that backup first"
        )
    return filter(None, (archive.load_manifest(outline.backup_id) for outline in history.backups))


def find_keys(
    archive: NativeArchive, history: History, topics: Collection[str], keys: frozenset[bytes], progress: Progress
) -> Found:
    """Reads each segment of these topics once. Writes nothing."""
    search = _Search(archive, keys)
    meter = progress.meter("Searching the backups", len(history.backups))
    erased: defaultdict[str, set[object]] = defaultdict(set)
    backup_ids: defaultdict[str, list[str]] = defaultdict(list)
    ends: defaultdict[str, defaultdict[str, dict[int, int]]] = defaultdict(lambda: defaultdict(dict))
    for backup in _backups(archive, history):
        for topic in backup.topics:
            chosen = topic.name in topics
            hits = {
                (topic.topic_id, each.partition, offset)
                for each in topic.partitions
                for segment in each.segments
                for offset in search.offsets(segment, read=chosen)
            }
            if hits and chosen:
                erased[topic.name] |= hits
                backup_ids[topic.name].append(backup.backup_id)
            for each in topic.partitions if chosen else ():
                reached = ends[topic.name][str(topic.topic_id)]
                reached[each.partition] = max(reached.get(each.partition, 0), each.end_offset)
        meter.advance(1)
    files = {key for key, _position in search.places} | search.files_with_unlisted_keys()
    return Found(
        {name: len(hits) for name, hits in erased.items()}, backup_ids, ends, frozenset(search.places), frozenset(files)
    )


class _Search:
    def __init__(self, archive: NativeArchive, keys: frozenset[bytes]) -> None:
        self.places: set[Place] = set()
        self._archive = archive
        self._keys = keys
        self._offsets: dict[tuple[Place, bool], tuple[int, ...]] = {}
        self._sizes: defaultdict[str, dict[int, int]] = defaultdict(dict)

    def offsets(self, segment: Segment, *, read: bool) -> tuple[int, ...]:
        place = segment.key, segment.position
        if (place, read) not in self._offsets:
            if segment.encoding == PAGE:
                children = self._archive.index.children(segment)
                found = tuple(offset for child in children for offset in self.offsets(child, read=read))
            else:
                self._sizes[segment.key][segment.position] = segment.size
                found = self._in_batches(_whole(self._archive, segment)) if read else ()
                self.places.update([place] if found else [])
            self._offsets[place, read] = found
        return self._offsets[place, read]

    def _in_batches(self, data: memoryview) -> tuple[int, ...]:
        batches = (data[batch.position : batch.end] for batch in walk(data))
        return tuple(record.offset for batch in batches for record in records_with_keys(batch, self._keys))

    def files_with_unlisted_keys(self) -> set[str]:
        """A file that several segments share stays whole for as long as one of them is listed."""
        storage, files = self._archive.storage, set()
        for file in our_files(self._archive, [SEGMENTS]):
            reached, listed_sizes = 0, self._sizes.get(file.key, {})
            for position, size in sorted([*listed_sizes.items(), (file.size, 0)]):
                if position > reached and self._may_hold_keys(
                    storage.read(file.key, reached, position - reached), file.key
                ):
                    files.add(file.key)
                reached = position + size
        return files

    def _may_hold_keys(self, stored: memoryview, key: str) -> bool:
        with suppress(BatchError, StorageError):
            return bool(self._in_batches(memoryview(unzstd_frames(stored)) if key.endswith(".zst") else stored))
        return True


def _whole(archive: NativeArchive, segment: Segment) -> memoryview:
    """With the records below its start too: they are in no backup, but they are in the file."""
    return read_segment(archive.storage, segment._replace(start_offset=0))


class Eraser:
    """Use it under a removal lock. Each manifest is replaced whole, so a kill breaks no backup."""

    def __init__(self, archive: NativeArchive, lock: Lock, keys: frozenset[bytes], found: Found) -> None:
        self._archive = archive
        self._lock = lock
        self._keys = keys
        self._found = found
        self._pages = IndexWriter(archive.storage, "pages")
        self._rewritten: dict[Segment, list[Segment]] = {}
        self._stored: dict[Place, tuple[Segment, list[int]]] = {}

    def rewrite(self, history: History) -> None:
        storage = self._archive.storage
        for backup in _backups(self._archive, history):
            clean = with_segments(backup, lambda each: [new for old in each.segments for new in self._segments(old)])
            if clean != backup:
                storage.settle()
                self._pages.flush()
                if self._lock.lapsed:
                    raise StorageError("This task was held up for so long that its lock lapsed. Run it again")
                storage.write(manifest_key(backup.backup_id), manifest_json.encode(clean))

    def _segments(self, old: Segment) -> list[Segment]:
        if old.encoding != PAGE and old.key not in self._found.files:
            return [old]
        if old not in self._rewritten:
            if old.encoding == PAGE:
                children = self._archive.index.children(old)
                new = [segment for child in children for segment in self._segments(child)]
                self._rewritten[old] = [old] if new == children else self._pages.page(new)
            else:
                stored, offsets = self._store(old)
                records = old.records - sum(offset >= old.start_offset for offset in offsets)
                self._rewritten[old] = [stored._replace(start_offset=old.start_offset, records=records)] * bool(records)
        return self._rewritten[old]

    def _store(self, old: Segment) -> tuple[Segment, list[int]]:
        place = old.key, old.position
        if place not in self._stored:

            def find(_batch: Batch, data: memoryview) -> list[Record]:
                return records_with_keys(data, self._keys) if place in self._found.places else []

            raw, offsets = without_records(_whole(self._archive, old), find)
            data = zstd_frame(raw) if old.encoding == "zstd" else raw
            ending = ".log.zst" if old.encoding == "zstd" else ".log"
            key = f"{SEGMENTS}/{self._lock.run}/{old.start_offset:020}.{len(self._stored) + 1}.rewritten{ending}"
            if raw:
                self._archive.storage.add(key, data)
            largest = max((batch.size for batch in walk(raw)), default=0)
            new = old._replace(
                key=key, position=0, size=len(data), raw_size=len(raw), checksum=checksum(data), largest_batch=largest
            )
            self._stored[place] = new, offsets
        return self._stored[place]
