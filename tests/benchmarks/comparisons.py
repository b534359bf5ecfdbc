"""Ratios between two tools of one run."""

from __future__ import annotations

import statistics
from typing import NamedTuple

from .sheet import OSO, OURS, OURS_ZSTD

TITLES = {
    "lz4-500k": "lz4, 500 KB batches",
    "lz4-16k": "lz4, 16 KB batches",
    "plain-16k": "Uncompressed, 16 KB batches",
    "singles": "One record a batch",
    "tls": "TLS",
    "s3": "S3",
    "delay": "20 ms round trip",
    "compacted": "Compacted, with gaps",
    "transactional": "Transactional",
    "small-topics": "1,000 small topics",
    "oso-archive": "An OSO archive",
    "partitions": "2,000 partitions",
    "tenfold-data": "Ten times the data",
}
VARIANTS = {
    "original": "`offsets: original`",
    "original-compacted": "`offsets: original`, compacted",
    "original-transactional": "`offsets: original`, transactional",
    "encrypted": "`encryption_key`",
    "encrypted-s3": "`encryption_key`, S3",
}
# Less an empty playbook, a very short task may come out at nothing.
_LEAST_SECONDS = 0.001


class Ratio(NamedTuple):
    """Of the rounds' own ratios."""

    median: float
    lowest: float
    highest: float

    @classmethod
    def of(cls, numerators, denominators):
        each = [above / max(below, _LEAST_SECONDS) for above, below in zip(numerators, denominators, strict=False)]
        return cls(statistics.median(each), min(each), max(each))

    def __str__(self):
        spread = "" if self.lowest == self.highest else f" ({figure(self.lowest)} to {figure(self.highest)})"
        return figure(self.median) + spread


def figure(number):
    return f"{number:,.{2 if number < 10 else 1 if number < 100 else 0}f}"


def speed(runs, tool=OURS, peer=OSO, time="net"):
    """How many times as fast as the peer. None unless both ran."""
    return Ratio.of(runs[peer]["net"], runs[tool][time]) if {tool, peer} <= runs.keys() else None


def races(rows, names):
    """The title, job and speed of each race against OSO."""
    for name in names:
        for job, runs in rows.get(name, {}).get("runs", {}).items():
            if name in TITLES and (ratio := speed(runs)):
                yield TITLES[name], job, ratio
            if job == "backup" and (ratio := speed(runs, OURS_ZSTD)):
                yield TITLES[name], "backup as zstd", ratio
