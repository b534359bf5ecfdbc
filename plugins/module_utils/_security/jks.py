"""Java's JKS key stores, which no maintained Python library reads."""

from __future__ import annotations

import hashlib
import hmac
import io
from typing import NamedTuple

MAGIC = bytes.fromhex("feedfeed")
_DIGEST_SIZE = 20
_PRIVATE_KEY, _TRUSTED_CERTIFICATE = 1, 2


class Damaged(Exception):
    pass


class WrongPassword(Exception):
    pass


class KeyStoreEntry(NamedTuple):
    certificates: list[bytes]
    """In DER, a key's own first."""
    protected_key: bytes | None


def read_entries(store: bytes, password: str | None) -> list[KeyStoreEntry]:
    """Without a password the store's checksum is passed over, as in Java."""
    body, checksum = store[:-_DIGEST_SIZE], store[-_DIGEST_SIZE:]
    stream = io.BytesIO(body[len(MAGIC) :])
    version = _number(stream, 4)
    entries = [_entry(stream, version) for _index in range(_number(stream, 4))]
    if password is not None and not hmac.compare_digest(_digest(password, b"Mighty Aphrodite" + body), checksum):
        raise WrongPassword
    return entries


def unprotect(protected_key: bytes, password: str) -> bytes:
    """The key in PKCS8. It is stored as a salt, the key under a SHA-1 key stream, and a checksum."""
    info = io.BytesIO(_der_content(io.BytesIO(protected_key)))
    _der_content(info)
    data = _der_content(info)
    block, hidden, checksum = data[:_DIGEST_SIZE], data[_DIGEST_SIZE:-_DIGEST_SIZE], data[-_DIGEST_SIZE:]
    key_stream = bytearray()
    while len(key_stream) < len(hidden):
        block = _digest(password, block)
        key_stream += block
    key = bytes(left ^ right for left, right in zip(hidden, key_stream, strict=False))
    if not hmac.compare_digest(_digest(password, key), checksum):
        raise WrongPassword
    return key


def _entry(stream: io.BytesIO, version: int) -> KeyStoreEntry:
    kind = _number(stream, 4)
    _sized(stream, 2)  # The alias.
    _number(stream, 8)  # When it was added.
    if kind == _TRUSTED_CERTIFICATE:
        return KeyStoreEntry([_certificate(stream, version)], None)
    if kind != _PRIVATE_KEY:
        raise Damaged
    key = _sized(stream, 4)
    return KeyStoreEntry([_certificate(stream, version) for _index in range(_number(stream, 4))], key)


def _certificate(stream: io.BytesIO, version: int) -> bytes:
    if version == 2:
        _sized(stream, 2)  # Its type, which is X.509.
    return _sized(stream, 4)


def _digest(password: str, data: bytes) -> bytes:
    return hashlib.sha1(password.encode("utf-16-be") + data).digest()


def _der_content(stream: io.BytesIO) -> bytes:
    _tag, size = _exactly(stream, 2)
    return _exactly(stream, size) if size < 0x80 else _sized(stream, min(size - 0x80, 4))


def _sized(stream: io.BytesIO, width: int) -> bytes:
    return _exactly(stream, _number(stream, width))


def _number(stream: io.BytesIO, width: int) -> int:
    return int.from_bytes(_exactly(stream, width))


def _exactly(stream: io.BytesIO, size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise Damaged
    return data
