"""Format 1 of encrypted names and files. Pure."""

from __future__ import annotations

import base64
import os
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from ..._batches.batches import Buffer
from ..._errors import MissingLibraryError

CHUNK = 64 << 10
_MAGIC = b"FKE1"
_HEADER = len(_MAGIC) + 20
_OVERHEAD = _HEADER + 16
STORED_CHUNK = CHUNK + _OVERHEAD
_CACHED_FOLDERS = 1024


class NotAuthenticError(Exception):
    """The bytes are not what this key wrote under this name."""


def plain_size(stored_size: int) -> int:
    chunks, rest = divmod(stored_size, STORED_CHUNK)
    return chunks * CHUNK + max(0, rest - _OVERHEAD)


def aead() -> Any:
    """cryptography's authenticated ciphers."""
    try:
        from cryptography.hazmat.primitives.ciphers import aead as ciphers
    except ImportError:
        raise MissingLibraryError("cryptography", "for encryption_key") from None
    return ciphers


def authentic(decrypt: Callable[..., bytes], *arguments: object) -> bytes:
    from cryptography.exceptions import InvalidTag

    try:
        return decrypt(*arguments)
    except InvalidTag:
        raise NotAuthenticError from None


class Cipher:
    def __init__(self, master_key: bytes) -> None:
        self._master_key = master_key
        self._gcm, siv = aead().AESGCM, aead().AESSIV
        self._names = siv(self._derive(None, b"names", 64))
        self._plain_folder = lru_cache(_CACHED_FOLDERS)(self.decrypt_path)

    def encrypt_path(self, path: str) -> str:
        """The same path always gives the same name, and a folder stays a folder."""
        parts = path.split("/")
        names = (
            self._names.encrypt(part.encode(), ["/".join(["", *parts[:index], ""]).encode()])
            for index, part in enumerate(parts)
        )
        return "/".join(base64.b32encode(name).decode().rstrip("=").lower() for name in names)

    def decrypt_path(self, stored_path: str) -> str:
        stored_folder, _slash, stored = stored_path.rpartition("/")
        folder = f"{self._plain_folder(stored_folder)}/" if stored_folder else ""
        try:
            name = base64.b32decode(stored.upper() + "=" * (-len(stored) % 8))
            return folder + authentic(self._names.decrypt, name, [f"/{folder}".encode()]).decode()
        except ValueError:
            raise NotAuthenticError from None

    def encrypt(self, path: str, data: Buffer) -> bytes:
        """The last chunk is always short, if need be empty, so that a cut between two chunks shows."""
        header, view = _MAGIC + os.urandom(_HEADER - len(_MAGIC)), memoryview(data)
        encrypt = self._file_cipher(path, header).encrypt
        parts: list[bytes] = []
        for index, start in enumerate(range(0, len(view) + 1, CHUNK)):
            parts += (header, encrypt(index.to_bytes(12), view[start : start + CHUNK], None))
        return b"".join(parts)

    def decrypt(self, path: str, first_chunk: int, count: int, stored: memoryview) -> bytes:
        """`stored` is `count` chunks of the file, or fewer if its last chunk is among them."""
        header = bytes(stored[:_HEADER])
        decrypt = self._file_cipher(path, header).decrypt
        parts = []
        for index in range(min(count, len(stored) // STORED_CHUNK + 1)):
            chunk = stored[index * STORED_CHUNK : (index + 1) * STORED_CHUNK]
            if len(chunk) < _OVERHEAD or chunk[:_HEADER] != header:
                raise NotAuthenticError
            parts.append(authentic(decrypt, (first_chunk + index).to_bytes(12), chunk[_HEADER:], None))
        return b"".join(parts)

    def _file_cipher(self, path: str, header: bytes) -> Any:
        """Each write has a key of its own, so chunk numbers can serve as nonces."""
        return self._gcm(self._derive(header, b"file /" + path.encode(), 32))

    def _derive(self, salt: bytes | None, purpose: bytes, length: int) -> bytes:
        from cryptography.hazmat.primitives.hashes import SHA256
        from cryptography.hazmat.primitives.kdf.hkdf import HKDF

        return HKDF(SHA256(), length, salt, purpose).derive(self._master_key)
