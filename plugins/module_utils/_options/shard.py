"""`shard: 2/4`: which partitions this host takes of a backup or a restore."""

from __future__ import annotations

import re
import zlib
from typing import NamedTuple

from .._errors import InputError

MOST_SHARDS = 1000


class Shard(NamedTuple):
    number: int = 1  # counted from 1
    total: int = 1

    def owns(self, topic: str, partition: int) -> bool:
        """Depends on nothing but its arguments, so hosts agree without meeting."""
        return (zlib.crc32(topic.encode()) + partition) % self.total == self.number - 1

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"


def parse_shard(value: object) -> Shard:
    """No value means the whole job: 1/1."""
    if value is None:
        return Shard()
    parts = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", str(value))
    if parts is None or not 1 <= int(parts[1]) <= int(parts[2]) <= MOST_SHARDS:
        raise InputError(
            f"shard is {value!r:.40}. Write this host's number and the number of shards, such as 2/4, "
            f"counting from 1, with at most {MOST_SHARDS} shards"
        )
    return Shard(int(parts[1]), int(parts[2]))
