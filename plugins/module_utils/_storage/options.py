"""The storage that a task names, and how to reach it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, Self

from .._options.names import text
from .._options.params import Params
from .encryption.keyring import EncryptionKey
from .encryption.storage import with_encryption
from .locations import open_storage
from .storage import Storage

KEY_VARIABLE = "KAFKA_ENCRYPTION_KEY"


class StorageOptions(NamedTuple):
    location: str
    settings: Mapping[str, object]
    timeout: float = 30
    encryption_key: EncryptionKey | None = None

    @classmethod
    def parse(cls, params: Params, option: str, environ: Mapping[str, str]) -> Self:
        """`option` is the one that holds the location, such as `storage` or `backup_to`."""
        key = _encryption_key(params.get("encryption_key"), environ)
        return cls(text(params[option], option), params.get("storage_options") or {}, encryption_key=key)

    def open(self, timeout: float | None = None) -> Storage:
        """Reads the key files, if any, and writes nothing."""
        return with_encryption(self.open_as_stored(timeout), self.encryption_key)

    def open_as_stored(self, timeout: float | None = None) -> Storage:
        """Without decrypting. Nothing is read yet."""
        return open_storage(self.location, self.settings, timeout or self.timeout)


def _encryption_key(given: object, environ: Mapping[str, str]) -> EncryptionKey | None:
    """An empty option is a template gone wrong, and must not lead to a plain backup."""
    if given is None:
        return EncryptionKey.parse(environ[KEY_VARIABLE], KEY_VARIABLE) if environ.get(KEY_VARIABLE) else None
    return None if str(given).lower() == "false" else EncryptionKey.parse(given, "encryption_key")
