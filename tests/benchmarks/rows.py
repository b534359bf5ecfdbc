"""Every row of the benchmark, in the order of running."""

from __future__ import annotations

from . import admin, fence, history
from .bench import DELAYED, TLS
from .datasets import GIB, Dataset
from .movers import Bucket
from .rebuild import Rebuild
from .transfers import Incremental, OsoArchive, RoundTrip, Variant

_MEDIUM = Dataset("medium", log_bytes=GIB // 2)
_COMPACTED = Dataset("compacted", log_bytes=GIB // 2, compacted=True)
_TRANSACTIONAL = Dataset("transactional", log_bytes=GIB // 2, transactional=True)
_SMALL_TOPICS = Dataset("small-topics", topics=1000, partitions=1, records=100_000)
_ORIGINAL, _KEY = {"offsets": "original"}, {"encryption_key": "the key of the benchmark"}

GROUPS = {
    "headline": {
        "lz4-500k": RoundTrip(Dataset("lz4-500k", batch_bytes=500_000, log_bytes=2 * GIB), rounds=3, with_zstd=True),
        "lz4-16k": RoundTrip(Dataset("lz4-16k", log_bytes=2 * GIB), rounds=3, with_zstd=True),
        "plain-16k": RoundTrip(Dataset("plain-16k", codec="none", log_bytes=2 * GIB), rounds=3),
        "singles": RoundTrip(Dataset("singles", codec="none", one_a_batch=True, records=3_000_000), rounds=3),
    },
    "conditions": {
        "tls": RoundTrip(_MEDIUM, listener=TLS, rounds=3),
        "s3": RoundTrip(_MEDIUM, place=Bucket),
        "delay": RoundTrip(_MEDIUM, listener=DELAYED),
        "compacted": RoundTrip(_COMPACTED),
        "transactional": RoundTrip(_TRANSACTIONAL),
        "small-topics": RoundTrip(_SMALL_TOPICS, rounds=5),
        "oso-archive": OsoArchive(_MEDIUM),
        "incremental": Incremental(Dataset("growing", log_bytes=GIB)),
    },
    "costs": {
        "original": Variant(_MEDIUM, restore=_ORIGINAL),
        # The cleaner's pause falls differently in each round.
        "original-compacted": Variant(_COMPACTED, restore=_ORIGINAL, rounds=7),
        "original-transactional": Variant(_TRANSACTIONAL, restore=_ORIGINAL),
        "encrypted": Variant(_MEDIUM, backup=_KEY, restore=_KEY),
        "encrypted-s3": Variant(_MEDIUM, backup=_KEY, restore=_KEY, place=Bucket, rounds=2),
        "fence": fence.Fence(_MEDIUM),
        "many-backups": history.many_backups,
        "rebuild": Rebuild(_SMALL_TOPICS),
    },
    "memory": {
        "partitions": RoundTrip(
            Dataset("partitions", partitions=2000, log_bytes=2 * GIB, checked_tail=100), rounds=1, with_oso=False
        ),
        "tenfold-data": RoundTrip(
            Dataset("tenfold", codec="none", log_bytes=20 * GIB, checked_tail=100_000), rounds=1, with_oso=False
        ),
    },
    "admin": {
        "one-topic": admin.one_topic,
        "unchanged-topics": admin.unchanged_topics,
        "many-topics": admin.many_topics,
        "tenfold-topics": admin.tenfold_topics,
    },
}
ROWS = {name: row for group in GROUPS.values() for name, row in group.items()}
