"""The rows about backing up and restoring."""

from __future__ import annotations

import os
from contextlib import nullcontext
from dataclasses import dataclass

from .bench import DELAYED
from .datasets import Dataset, Seeder, described, seeded
from .delay import delay_line
from .movers import RESTORED, Folder, Oso, Ours, OursOnOsoArchive
from .oso_layout import write_like_oso
from .sheet import OSO, OTHER, OURS, OURS_ZSTD, VARIANT, in_turn
from .topics import expect

ROUND_TRIP_SECONDS = 0.02
_BLANK = Dataset("blank", records=6)


@dataclass(frozen=True)
class RoundTrip:
    """Each tool backs the dataset up, and restores its own backup."""

    dataset: Dataset
    rounds: int = 2
    listener: str = "PLAINTEXT"
    place: type = Folder
    with_zstd: bool = False
    with_oso: bool = True

    def __call__(self, bench, sheet):
        source = _source(bench, sheet, self.dataset)
        tools = _checkouts(bench, Ours, self.listener)
        if self.with_zstd:
            tools[OURS_ZSTD] = Ours(bench, self.listener, backup={"compression": "zstd"})
        if self.with_oso and bench.oso:
            tools[OSO] = Oso(bench, self.listener)
        with _delayed(bench.data_kafka.cluster) if self.listener == DELAYED else nullcontext():
            for number in bench.rounds(self.rounds):
                turns = _Turns(bench, sheet, source, number)
                for label in in_turn(tools, number):
                    place = self.place(bench)
                    turns.backup("backup", label, tools[label], place)
                    # One restore is enough to prove a recompressed backup.
                    if label != OURS_ZSTD or number == 0:
                        turns.restore(label, tools[label], place)
                    place.remove()


@dataclass(frozen=True)
class Variant:
    """Our backup and restore with further options, beside the same with the defaults."""

    dataset: Dataset
    backup: dict | None = None
    restore: dict | None = None
    place: type = Folder
    rounds: int = 3

    def __call__(self, bench, sheet):
        source, options = _source(bench, sheet, self.dataset), {"backup": self.backup, "restore": self.restore}
        tools = {OURS: Ours(bench), VARIANT: Ours(bench, **options)}
        if bench.against:
            tools[OTHER] = Ours(bench, playbooks=bench.other_playbooks, **options)
        for number in bench.rounds(self.rounds):
            turns = _Turns(bench, sheet, source, number)
            for label in in_turn(tools, number):
                place = self.place(bench)
                turns.backup("backup", label, tools[label], place)
                turns.restore(label, tools[label], place)
                place.remove()


@dataclass(frozen=True)
class OsoArchive:
    """Both tools restore one backup that OSO wrote."""

    dataset: Dataset

    def __call__(self, bench, sheet):
        source, place = _source(bench, sheet, self.dataset), Folder(bench)
        tools = _checkouts(bench, OursOnOsoArchive)
        if bench.oso:
            tools[OSO] = Oso(bench)
            tools[OSO].backup(source.dataset.names, place)
        else:
            write_like_oso(bench.data_kafka, source.dataset.names, place)
        for number in bench.rounds(2):
            turns = _Turns(bench, sheet, source, number)
            for label in in_turn(tools, number):
                turns.restore(label, tools[label], place)
        place.remove()


@dataclass(frozen=True)
class Incremental:
    """A full backup, and then one after each further 1% of records. A backup of six records is the start-up."""

    dataset: Dataset

    def __call__(self, bench, sheet):
        topics, source, blank = bench.data_kafka, _source(bench, sheet, self.dataset), seeded(bench, _BLANK)
        tools = {**_checkouts(bench, Ours), **({OSO: Oso(bench, incremental=True)} if bench.oso else {})}
        places = {label: Folder(bench) for label in tools}
        for label, tool in tools.items():
            _Turns(bench, sheet, source, 0).backup("full", label, tool, places[label])
        seeder = Seeder(topics, source.dataset, topics.count(source.dataset.names))
        for number in bench.rounds(7):
            seeder.write(source.records // 100)
            turns = _Turns(bench, sheet, source, number)
            for label in in_turn(tools, number):
                turns.backup("incremental", label, tools[label], places[label])
                sheet.add(
                    "start-up",
                    label,
                    tools[label].backup(blank.dataset.names, Folder(bench)),
                    less=turns.less(tools[label]),
                )
        turns = _Turns(bench, sheet, described(topics, source.dataset), 0)
        for label, tool in tools.items():
            turns.restore(label, tool, places[label])
            places[label].remove()
        topics.delete(source.dataset.prefix)


def _checkouts(bench, kind, *args):
    return {label: kind(bench, *args, playbooks=each) for label, each in bench.checkouts.items()}


def _delayed(cluster):
    return delay_line(cluster.advertised_port(1, DELAYED), cluster.port(1, DELAYED), ROUND_TRIP_SECONDS)


def _source(bench, sheet, dataset):
    source = seeded(bench, dataset)
    sheet.facts.update(records=source.records, log_mib=source.log_bytes >> 20)
    return source


class _Turns:
    """One round. The first reads every restored record back; the later ones count them."""

    def __init__(self, bench, sheet, source, number):
        self._topics, self._sheet, self._source, self._first = bench.data_kafka, sheet, source, number == 0
        self._names = source.dataset.names
        self._restored = RESTORED + source.dataset.prefix
        self._topics.delete(self._restored)
        self._empty = bench.playbooks.empty_seconds()

    def less(self, tool):
        return self._empty if tool.is_playbook else 0

    def backup(self, job, label, tool, place):
        self._cache(self._topics.files(self._names))
        os.sync()
        timing = tool.backup(self._names, place)
        self._sheet.add(job, label, timing, less=self.less(tool), stored_mib=round(place.size() / 2**20, 2))

    def restore(self, label, tool, place):
        self._cache(place.files())
        os.sync()
        self._sheet.add("restore", label, tool.restore(self._names, place), less=self.less(tool))
        restored = [RESTORED + name for name in self._names]
        # Offsets count the records, unless the restore has left the source's holes in them.
        offsets = self._topics.count(self._names) if tool.keeps_offsets else self._source.records
        expect(f"Offsets restored by {label}", self._topics.count(restored), offsets)
        if self._first:
            digest = self._topics.digest(restored, self._source.dataset.checked_tail)
            expect(f"Count and digest of what {label} restored", digest, self._source.digest)
        self._topics.delete(self._restored)
        self._topics.delete_long_journal()

    def _cache(self, files):
        """Or a tool would pay for reading from disk what another finds in memory."""
        chunk = bytearray(1 << 20)
        for file in () if self._source.dataset.checked_tail else files:
            with file.open("rb", buffering=0) as stream:
                while stream.readinto(chunk):
                    pass
