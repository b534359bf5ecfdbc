"""The little that an archive asks of the place that keeps it. Every method may be called from many threads."""

from __future__ import annotations

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from .._batches.batches import Buffer
from .._errors import StorageError, WayOn
from .._units import counted

# What desktops, file servers and sync tools leave in folders.
_OF_THE_SYSTEM = re.compile(
    r"\.DS_Store|\._.*|\.nfs\w+|\.Trash.*|\.(Apple\w+|snapshots?|zfs|git|stfolder|stversions)|Thumbs\.db|desktop\.ini"
    r"|@eaDir|#recycle|#snapshot|\$RECYCLE\.BIN|System Volume Information|lost\+found|.*_\$folder\$",
    re.IGNORECASE,
)


def may_be_ours(name: str) -> bool:
    """Whether a listing shows this file or folder. Whoever lists must still check the name against its own pattern."""
    return name.isprintable() and "\\" not in name and not _OF_THE_SYSTEM.fullmatch(name)


class NotFoundError(StorageError):
    pass


class StorageFullError(StorageError):
    pass


class DeniedError(StorageError):
    """A policy, a lock or a missing right forbids it. After a `delete`, `keys` are the files that stay."""

    keys: tuple[str, ...] = ()


class ArchivedError(StorageError):
    """The file is in an archive class, such as Glacier, and cannot be read until it is brought back."""


class DamagedFileError(StorageError):
    """An encrypted file was changed, cut or swapped."""


def denied_removal(failures: Mapping[str, StorageError]) -> DeniedError:
    first, *others = failures.values()
    error = DeniedError(f"{first}. The same holds for {counted(len(others), 'more file')}" if others else str(first))
    error.keys = tuple(failures)
    return error


class StoredFile(NamedTuple):
    key: str
    size: int
    modified: float  # epoch seconds, by the storage's clock


class Storage(ABC):
    location: str  # the folder or URL, free of secrets
    is_folder = False
    own_memory = 0
    """What its libraries and their passing copies take, beside the bytes that a restore has read."""
    ways_back: Sequence[WayOn] = ()
    """For a message that says that files are missing."""

    def describe(self, key: str) -> str:
        return f"{self.location.rstrip('/')}/{key}"

    def now(self) -> float:
        """The time by the clock that stamps the files, in epoch seconds. It writes nothing, so check mode may ask."""
        return self._clock_offset + time.monotonic()

    @cached_property
    def _clock_offset(self) -> float:
        return (self.read_clock() or time.time()) - time.monotonic()

    @abstractmethod
    def read_clock(self) -> float | None:
        """None where the storage does not tell its time."""

    @abstractmethod
    def read(self, key: str, position: int, size: int) -> memoryview:
        """Up to `size` bytes from `position`: fewer if the file ends first. Raises NotFoundError."""

    @abstractmethod
    def stat(self, key: str) -> StoredFile | None: ...

    @abstractmethod
    def entries(self, folder: str) -> Iterator[StoredFile]:
        """Every file at any depth under `folder`, in no order. None if there is no such folder."""

    @abstractmethod
    def folders(self) -> list[str]:
        """The names of the folders at the top."""

    @abstractmethod
    def write(self, key: str, data: Buffer, *, durable: bool = True) -> None:
        """Store a file whole or not at all. Give it a new name: many buckets refuse to replace a file.

        Only an erasure, which needs the right to delete in any case, writes a name twice.
        """

    @abstractmethod
    def touch(self, key: str) -> None:
        """Make an empty file, unless there is one. It is only ever listed, and takes no space on a full disk."""

    def archived(self, keys: Iterable[str]) -> set[str]:
        """Those that `read` would refuse with ArchivedError. In a bucket this costs one small request for each."""
        return set()

    def keeps_versions(self, key: str) -> bool:
        """Whether it can be told beforehand that this file's bytes would stay, as an old version, once it is gone."""
        return False

    def version(self, key: str) -> str | None:
        """The name by which a bucket may keep this file's bytes after it is deleted or replaced."""
        return None

    def read_version(self, key: str, version: str, size: int) -> memoryview:
        """The first bytes, as stored, of a version. Raises NotFoundError once the bucket has dropped it."""
        raise NotFoundError(f"{self.describe(key)} has no old versions")

    def creates_atomically(self, existing_key: str) -> bool:
        """Try whether `create` leaves a file alone that appears at the last moment. Give it an empty file of yours."""
        return False

    def add(self, key: str, data: Buffer) -> None:
        """Like write, for one of many files. It may be lost with the power until `settle` has returned."""
        self.write(key, data)

    def settle(self) -> None:  # noqa: B027
        """Make durable whatever has been added."""

    @abstractmethod
    def create(self, key: str, data: Buffer) -> bool:
        """Like write, but leave an existing file alone and return False."""

    @abstractmethod
    def delete(self, keys: Iterable[str]) -> None:
        """A key that is already gone is no error. Removes all that it may, then raises DeniedError for the rest."""

    @abstractmethod
    def check_writable(self) -> None:
        """Fail if it can be known, without writing, that a write would."""

    def read_all(self, key: str, limit: int) -> memoryview:
        entry = self.stat(key)
        if entry is None:
            raise NotFoundError(f"{self.describe(key)} is missing")
        if entry.size > limit:
            raise StorageError(f"{self.describe(key)} has {entry.size} bytes, over the limit of {limit >> 20} MiB")
        return self.read(key, 0, entry.size)

    def _checked(self, key: str) -> str:
        if "\\" in key or not key.isprintable() or any(part in ("", ".", "..") for part in key.split("/")):
            raise StorageError(f"The path {key!r:.200} points outside the storage {self.location}")
        return key
