"""A storage that keeps its files, encrypted, in another."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ..._batches.batches import Buffer
from ..._errors import InputError, WayOn, listed
from ..folder import TEMPORARY_FILE
from ..storage import DamagedFileError, DeniedError, NotFoundError, Storage, StoredFile
from .cipher import CHUNK, STORED_CHUNK, Cipher, NotAuthenticError, plain_size
from .keyring import FOLDER, EncryptionKey, Keyring

_ENCRYPTED_NAME = re.compile(r"[a-z2-7]{28,}")
_CIPHER_MEMORY = 32 << 20


def with_encryption(storage: Storage, key: EncryptionKey | None) -> Storage:
    """A storage is encrypted whole or not at all, so a key that is missing is as wrong as one too many."""
    if key is not None:
        return EncryptedStorage(storage, key)
    if Keyring(storage).files():
        raise InputError(
            f"The storage {storage.location} is encrypted, and takes no plain backup",
            WayOn("To open it", give=["encryption_key"]),
            WayOn("Or set KAFKA_ENCRYPTION_KEY in the environment"),
        )
    return storage


def _holds_plain_backups(storage: Storage, folder: str) -> bool:
    """Ours, or OSO's. A folder of anything else does not make a storage a plain one."""
    with suppress(DeniedError):
        return folder in ("backups", "segments", "locks") or storage.stat(f"{folder}/manifest.json") is not None
    return False


class EncryptedStorage(Storage):
    def __init__(self, inner: Storage, key: EncryptionKey) -> None:
        self.location, self.is_folder, self.ways_back = inner.location, inner.is_folder, inner.ways_back
        self.own_memory = inner.own_memory + _CIPHER_MEMORY
        self._inner, self._key = inner, key
        # Folders first: a task that starts beside us writes its key file before any other.
        folders = inner.folders()
        encrypted = list(filter(_ENCRYPTED_NAME.fullmatch, folders))
        self.unlocked = Keyring(inner).unlock(key)
        """None until the first write makes the master key. Till then, a throw-away key finds no file."""
        self._cipher = Cipher(self.unlocked.master_key if self.unlocked else os.urandom(32))
        self._establishing = threading.Lock()
        if encrypted and not self.unlocked:
            raise InputError(
                f"The storage {self.location} was encrypted, but its key files are missing",
                *inner.ways_back,
                WayOn(f"If you have a copy of the storage, put its folder '{FOLDER}' back"),
            )
        if not self.unlocked and (plain := [name for name in folders if _holds_plain_backups(inner, name)]):
            raise InputError(
                f"{key.origin} is set, but the storage {self.location} is not encrypted, and already holds "
                f"{listed(plain)}",
                WayOn("Choose an empty folder or prefix for encrypted backups"),
                WayOn("To use this one as it is", set={"encryption_key": False}),
            )
        if self.unlocked and encrypted and not any(map(self._plain_path, encrypted)):
            raise DamagedFileError(
                f"{inner.describe(self.unlocked.key_file)} belongs to another storage: it opens none of the folders "
                "here. Put this storage's own key files back from a copy"
            )

    def read_clock(self) -> float | None:
        return self._inner.read_clock()

    def read(self, key: str, position: int, size: int) -> memoryview:
        # Up to the chunk of the first byte past the range, which shows whether the file is cut just there.
        first = position // CHUNK
        count = (position + size) // CHUNK - first + 1
        try:
            stored = self._inner.read(self._stored_path(key), first * STORED_CHUNK, count * STORED_CHUNK)
            if not stored and first and (file := self.stat(key)) and file.size < first * CHUNK:
                return self.read(key, file.size, 0)
            return memoryview(self._cipher.decrypt(key, first, count, stored))[position - first * CHUNK :][:size]
        except NotFoundError:
            raise NotFoundError(f"{self.describe(key)} is missing") from None
        except NotAuthenticError:
            raise DamagedFileError(
                f"{self.describe(key)} was changed, cut short or swapped, and none of it was used. "
                "Put it back from a copy, or choose another backup"
            ) from None

    def describe(self, key: str) -> str:
        return f"{super().describe(key)} (stored as {self._cipher.encrypt_path(key)})" if key else self.location

    def stat(self, key: str) -> StoredFile | None:
        file = self._inner.stat(self._stored_path(key))
        return StoredFile(key, plain_size(file.size), file.modified) if file else None

    def entries(self, folder: str) -> Iterator[StoredFile]:
        for file in self._inner.entries(self._stored_path(folder)):
            if key := self._plain_path(file.key):
                yield StoredFile(key, plain_size(file.size), file.modified)

    def folders(self) -> list[str]:
        return sorted(filter(None, map(self._plain_path, self._inner.folders())))

    def write(self, key: str, data: Buffer, *, durable: bool = True) -> None:
        self._inner.write(*self._encrypted(key, data), durable=durable)

    def touch(self, key: str) -> None:
        self.establish()
        self._inner.touch(self._stored_path(key))

    def add(self, key: str, data: Buffer) -> None:
        self._inner.add(*self._encrypted(key, data))

    def settle(self) -> None:
        self._inner.settle()

    def create(self, key: str, data: Buffer) -> bool:
        return self._inner.create(*self._encrypted(key, data))

    def delete(self, keys: Iterable[str]) -> None:
        plain = {self._stored_path(key): key for key in keys}
        try:
            self._inner.delete(plain)
        except DeniedError as error:
            error.keys = tuple(plain[stored] for stored in error.keys)
            raise

    def archived(self, keys: Iterable[str]) -> set[str]:
        plain = {self._stored_path(key): key for key in keys}
        return {plain[stored] for stored in self._inner.archived(plain)}

    def keeps_versions(self, key: str) -> bool:
        return self._inner.keeps_versions(self._stored_path(key))

    def version(self, key: str) -> str | None:
        return self._inner.version(self._stored_path(key))

    def read_version(self, key: str, version: str, size: int) -> memoryview:
        return self._inner.read_version(self._stored_path(key), version, size)

    def check_writable(self) -> None:
        self._inner.check_writable()

    def establish(self) -> None:
        """Write the first key file, unless there is one."""
        with self._establishing:
            if self.unlocked is None:
                self.unlocked = Keyring(self._inner).establish(self._key)
                self._cipher = Cipher(self.unlocked.master_key)

    def _encrypted(self, key: str, data: Buffer) -> tuple[str, bytes]:
        self.establish()
        return self._stored_path(key), self._cipher.encrypt(key, data)

    def _stored_path(self, key: str) -> str:
        """What a killed write left in a folder keeps its name, so that it can be found and removed."""
        folder, _slash, name = self._checked(key).rpartition("/")
        if folder and TEMPORARY_FILE.fullmatch(name):
            return f"{self._cipher.encrypt_path(folder)}/{name}"
        return self._cipher.encrypt_path(key)

    def _plain_path(self, stored: str) -> str | None:
        """None for what someone else put there."""
        folder, _slash, name = stored.rpartition("/")
        with suppress(NotAuthenticError):
            if folder and TEMPORARY_FILE.fullmatch(name):
                return f"{self._cipher.decrypt_path(folder)}/{name}"
            return self._cipher.decrypt_path(stored)
        return None
