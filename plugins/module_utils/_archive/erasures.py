"""The keys that were erased from a storage, so that no later backup brings their old records back."""

from __future__ import annotations

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from .._batches.batches import OPENED, Batch, Buffer, walk
from .._batches.codecs import ZSTD
from .._batches.records import Record, build_batch, decode_records
from .._errors import StorageError
from .._storage.storage import Storage
from .layout import ERASURES, new_run_id

FindRecords = Callable[[Batch, memoryview], list[Record]]
_FORMAT = 2
_MOST_BYTES = 64 << 20


class Erasure(NamedTuple):
    """Of one topic. The keys are kept only as salted hashes, since a key may itself be personal data."""

    topic: str
    erased_at: int
    ends: Mapping[str, Mapping[int, int]]
    """By topic id and partition, how far the backups reached."""
    salt: bytes
    hashes: frozenset[str]

    @classmethod
    def of(cls, topic: str, now_ms: int, ends: Mapping[str, Mapping[int, int]], keys: Iterable[bytes]) -> Erasure:
        salt = os.urandom(16)
        return cls(topic, now_ms, ends, salt, frozenset(_hashed(salt, key) for key in keys))

    def lists(self, key: bytes | None) -> bool:
        return key is not None and _hashed(self.salt, key) in self.hashes

    def is_old(self, topic_id: str | None, partition: int, offset: int, timestamp: int) -> bool:
        return timestamp <= self.erased_at or offset < self.ends.get(str(topic_id), {}).get(partition, 0)


def _hashed(salt: bytes, key: bytes) -> str:
    return hashlib.sha256(salt + key).hexdigest()


def write_erasures(storage: Storage, erasures: Collection[Erasure]) -> None:
    entries = [
        {
            "topic": each.topic,
            "erased_at": each.erased_at,
            "ends": {topic_id: sorted(ends.items()) for topic_id, ends in each.ends.items()},
            "salt": each.salt.hex(),
            "sha256": sorted(each.hashes),
        }
        for each in erasures
    ]
    storage.write(f"{ERASURES}/{new_run_id()}.json", json.dumps({"format": _FORMAT, "erasures": entries}).encode())


def read_erasures(storage: Storage) -> dict[str, list[Erasure]]:
    """By topic name."""
    by_topic = defaultdict(list)
    for file in storage.entries(ERASURES):
        try:
            content = json.loads(bytes(storage.read_all(file.key, _MOST_BYTES)))
            if content["format"] > _FORMAT:
                raise StorageError(f"{storage.describe(file.key)} is from a later release. Upgrade failsafe.kafka")
            for entry in content["erasures"]:
                ends = {topic_id: dict(pairs) for topic_id, pairs in entry["ends"].items()}
                salt, hashes = bytes.fromhex(entry["salt"]), frozenset(entry["sha256"])
                by_topic[entry["topic"]].append(Erasure(entry["topic"], int(entry["erased_at"]), ends, salt, hashes))
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise StorageError(
                f"{storage.describe(file.key)} is damaged ({error}), so a backup could bring erased records back. "
                "Remove that file, and run its erasure again"
            ) from None
    return dict(by_topic)


def erased_in(erasures: Collection[Erasure], topic_id: str | None, partition: int) -> FindRecords:
    """Finds the records of a batch that an erasure covers."""

    def find(batch: Batch, data: memoryview) -> list[Record]:
        first_time = min(batch.base_timestamp, batch.max_timestamp)
        reaching = [each for each in erasures if each.is_old(topic_id, partition, batch.base_offset, first_time)]
        return [
            record
            for record in (decode_records(data) if reaching else ())
            if any(each.lists(record.key) and each.is_old(topic_id, partition, *record[:2]) for each in reaching)
        ]

    return find


def without_records(data: Buffer, find: FindRecords) -> tuple[bytes, list[int]]:
    """The batches less the records that `find` gives, and the offsets of those. The others keep their offsets."""
    view, parts, offsets = memoryview(data), list[Buffer](), list[int]()
    for batch in walk(view):
        whole = view[batch.position : batch.end]
        if gone := {record.offset for record in find(batch, whole)}:
            offsets += sorted(gone)
            if kept := [record for record in decode_records(whole) if record.offset not in gone]:
                parts.append(build_batch(kept, ZSTD if batch.attributes & OPENED else batch.codec))
        else:
            parts.append(whole)
    return b"".join(parts), offsets
