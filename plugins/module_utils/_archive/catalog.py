"""Every backup in a storage, and the choice of one for each topic."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from .._errors import InputError, StorageError, listed, raise_all
from .._storage.storage import Storage
from .archive import Archive, Listing
from .foreign import HeaderRules, foreign_archives
from .layout import LATEST
from .manifest import Backup, BackupSummary, TopicBackup, TopicSummary, iso_time
from .native import NativeArchive

SHARP_DROP = 0.5


@dataclass(frozen=True, slots=True)
class Chosen:
    """One topic of one backup. Its records are `archive.read(segment)` for each segment of a partition, in order."""

    archive: Archive
    backup: Backup  # its `topics` are only the chosen ones
    topic: TopicBackup


@dataclass(frozen=True, slots=True)
class Choice:
    topics: Mapping[str, Chosen]
    warnings: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class _Copy:
    backup: BackupSummary
    topic: TopicSummary

    def __str__(self) -> str:
        return (
            f"{self.backup.backup_id} ({iso_time(self.topic.taken_at)}, cluster {self.backup.cluster_id or 'unknown'}, "
            f"topic id {self.topic.topic_id or 'unknown'}, {self.topic.records} records)"
        )


class Catalog:
    def __init__(self, storage: Storage, headers: HeaderRules = HeaderRules()) -> None:  # noqa: B008
        self.storage = storage
        self._headers = headers
        self._native = NativeArchive(storage)
        self._opened: tuple[Archive, Backup] | None = None

    @cached_property
    def _foreign(self) -> list[Archive]:
        return foreign_archives(self.storage, self._headers)

    @cached_property
    def listing(self) -> Listing:
        listings = [archive.listing() for archive in (self._native, *self._foreign)]
        backups = [backup for listing in listings for backup in listing.backups]
        return Listing(
            backups=tuple(sorted(backups, key=lambda backup: (backup.created_at, backup.backup_id))),
            unreadable={key: problem for listing in listings for key, problem in listing.unreadable.items()},
        )

    def open(self, backup_id: str) -> tuple[Archive, Backup]:
        if self._opened is None or self._opened[1].backup_id != backup_id:
            self._opened = self._find(backup_id)
        return self._opened

    def topic_names(self, backup_id: str) -> list[str]:
        """What a task's topics and patterns choose from. `backup_id` may be `latest`."""
        if backup_id != LATEST:
            return sorted(topic.name for topic in self.open(backup_id)[1].topics)
        if not self.listing.backups:
            raise_all(self.listing.unreadable.values(), StorageError)
            raise InputError(f"There is no backup in {self.storage.location}. Check the storage's path")
        return sorted(self._history)

    def choose(
        self,
        backup_id: str,
        names: Iterable[str],
        pinned: Mapping[str, str] | None = None,
        alive: Container[str | None] = (),
    ) -> Choice:
        """A backup of each topic. `pinned` holds the ids that a plan or the journal has already fixed, by topic.

        `latest` passes over the undo of a deletion that never happened, as its topic's id is among `alive`.
        """
        ids, problems, warnings = {}, [], list[str]()
        for name in names:
            ids[name] = (pinned or {}).get(name, backup_id)
            if ids[name] == LATEST:
                try:
                    ids[name] = self._latest(name, alive, warnings)
                except InputError as error:
                    problems.append(str(error))
        raise_all(problems)
        chosen = {}
        for each_id in sorted(set(ids.values())):
            archive, whole = self.open(each_id)
            backup = replace(whole, topics=tuple(topic for topic in whole.topics if ids.get(topic.name) == each_id))
            chosen.update({topic.name: Chosen(archive, backup, topic) for topic in backup.topics})
            warnings += [*backup.warnings, *_gap_warnings(backup)]
            if lacking := [name for name, its_id in ids.items() if its_id == each_id and name not in chosen]:
                held = listed(topic.name for topic in whole.topics)
                problems.append(f"Backup {each_id} does not hold {listed(lacking)}. It holds: {held}")
        raise_all(problems)
        return Choice({name: chosen[name] for name in ids}, tuple(dict.fromkeys(warnings)))

    def _find(self, backup_id: str) -> tuple[Archive, Backup]:
        if backup := self._native.load(backup_id):
            return self._native, backup
        for archive in self._foreign:
            if backup := archive.load(backup_id):
                return archive, backup
        known = listed(backup.backup_id for backup in reversed(self.listing.backups))
        raise InputError(
            f"There is no backup {backup_id!r} in {self.storage.location}: "
            "the id is mistyped, the backup never finished, or its manifest is gone. "
            + (f"The newest are: {known}" if known else "That storage holds no backup at all")
        )

    @cached_property
    def _history(self) -> dict[str, list[_Copy]]:
        """Each name's copies, oldest first."""
        history: dict[str, list[_Copy]] = {}
        for backup in self.listing.backups:
            for topic in backup.topics:
                history.setdefault(topic.name, []).append(_Copy(backup, topic))
        for copies in history.values():
            copies.sort(key=lambda copy: copy.topic.taken_at)
        return history

    def _latest(self, name: str, alive: Container[str | None], warnings: list[str]) -> str:
        if self.listing.unreadable:
            problems = listed(self.listing.unreadable.values(), "; ")
            raise InputError(
                f"backup_id: latest cannot be told while a manifest is unreadable, since that may be the newest. "
                f"{problems}. Name a backup_id, or remove that backup"
            )
        copies = self._history.get(name, [])
        copies = [copy for copy in copies if copy.topic.loss != "delete" or copy.topic.topic_id not in alive] or copies
        if not copies:
            raise InputError(f"No backup in {self.storage.location} holds {name}. They hold: {listed(self._history)}")
        newest = copies[-1]
        by_cluster = {copy.backup.cluster_id: copy for copy in copies}
        if len(by_cluster) > 1:
            known = len(by_cluster.keys() - {None}) > 1
            reason = "from several clusters" if known else "also in an archive that does not name its cluster"
            raise InputError(_ambiguous(name, reason, by_cluster.values()))
        by_id = {copy.topic.topic_id: copy for copy in copies}
        fuller = [copy for copy in by_id.values() if copy.topic.records > newest.topic.records]
        if fuller:
            known = all(copy.topic.topic_id for copy in (newest, *fuller))
            origin = "from before it was re-created" if known else "perhaps from before it was re-created"
            reason = f"{origin}, with more records than the newest backup has"
            raise InputError(_ambiguous(name, reason, [newest, *reversed(fuller)]))
        if before := _before_sharp_drop(copies):
            warnings.append(
                f"The latest backup of {name}, {newest.backup.backup_id}, has {newest.topic.records} records, "
                f"a sharp drop from {before}. If the topic was emptied by mistake, restore that one"
            )
        return newest.backup.backup_id


def _before_sharp_drop(copies: list[_Copy]) -> _Copy | None:
    """The copy before the last sharp drop that the topic has not recovered from."""
    now = copies[-1].topic.records
    for earlier, later in reversed(list(pairwise(copies))):
        if max(later.topic.records, now) < earlier.topic.records * SHARP_DROP:
            return earlier
    return None


def _ambiguous(name: str, reason: str, candidates: Iterable[_Copy]) -> str:
    return (
        f"backup_id: latest is ambiguous for {name}: the storage holds it {reason}. "
        f"Set backup_id to one of: {listed(candidates, '; ')}"
    )


def _gap_warnings(backup: Backup) -> list[str]:
    gaps = [
        f"{topic.name}/{partition.partition} offsets {gap.start_offset} to {gap.end_offset - 1}"
        for topic in backup.topics
        for partition in topic.partitions
        for gap in partition.gaps
    ]
    return [f"Backup {backup.backup_id} lacks records that Kafka dropped first: {listed(gaps)}"] if gaps else []
