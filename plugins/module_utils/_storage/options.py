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
# One AWX credential holds them all, so each kind of store takes only its own. A blank one is not set.
_SETTINGS_OF_SCHEME = {
    "s3": ("access_key_id", "secret_access_key", "region", "endpoint"),
    "gs": ("service_account_key",),
    "az": ("account_name", "account_key", "endpoint"),
    "ab": ("account_name", "account_key", "endpoint"),
}
SETTING_VARIABLES = {key: f"KAFKA_STORAGE_{key.upper()}" for keys in _SETTINGS_OF_SCHEME.values() for key in keys}


class StorageOptions(NamedTuple):
    location: str
    settings: Mapping[str, object]
    timeout: float = 30
    encryption_key: EncryptionKey | None = None

    @classmethod
    def parse(cls, params: Params, option: str, environ: Mapping[str, str]) -> Self:
        """`option` is the one that holds the location, such as `storage` or `backup_to`."""
        key = _encryption_key(params.get("encryption_key"), environ)
        location = text(params[option], option)
        return cls(location, params.get("storage_options") or settings_in(environ, location), encryption_key=key)

    def open(self, timeout: float | None = None) -> Storage:
        """Reads the key files, if any, and writes nothing."""
        return with_encryption(self.open_as_stored(timeout), self.encryption_key)

    def open_as_stored(self, timeout: float | None = None) -> Storage:
        """Without decrypting. Nothing is read yet."""
        return open_storage(self.location, self.settings, timeout or self.timeout)


def settings_in(environ: Mapping[str, str], location: str) -> dict[str, str]:
    keys = _SETTINGS_OF_SCHEME.get(location[:2].lower(), ()) if "://" in location else ()
    return {key: environ[SETTING_VARIABLES[key]] for key in keys if environ.get(SETTING_VARIABLES[key])}


def _encryption_key(given: object, environ: Mapping[str, str]) -> EncryptionKey | None:
    """An empty option is a template gone wrong, and must not lead to a plain backup."""
    if given is None:
        return EncryptionKey.parse(environ[KEY_VARIABLE], KEY_VARIABLE) if environ.get(KEY_VARIABLE) else None
    return None if str(given).lower() == "false" else EncryptionKey.parse(given, "encryption_key")
