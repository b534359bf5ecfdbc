"""Storage in S3, Google Cloud Storage or Azure Blob Storage, through obstore."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

from .._batches.batches import Buffer
from .._errors import InputError, MissingLibraryError, StorageError
from .storage import NotFoundError, Storage, StoredFile

_CLIENT_OPTIONS = {
    "allow_http",
    "allow_invalid_certificates",
    "connect_timeout",
    "http1_only",
    "http2_only",
    "pool_idle_timeout",
    "pool_max_idle_per_host",
    "proxy_ca_certificate",
    "proxy_excludes",
    "proxy_url",
    "read_timeout",
    "root_certificate",
    "timeout",
    "user_agent",
}
_SECRET_WORDS = ("secret", "key", "token", "password", "sas", "proxy_url")
_LONGEST_REQUEST = timedelta(hours=1)
_MOST_RETRIES = 6
_ADVICE = (
    (r"NoSuchBucket|ContainerNotFound|bucket does not exist", "The bucket does not exist: create it, or mend the URL"),
    (
        r"\b40[13] [A-Z]|InvalidAccessKeyId|SignatureDoesNotMatch|AccessDenied",
        "The credentials were refused, or lack this right: check storage_options and the bucket's policy",
    ),
    (r"169\.254\.169\.254|metadata\.google", "No credentials were found: set them in storage_options"),
    (r"\b507 |[Nn]o (free|writable) volumes|StorageFull|QuotaExceeded", "The storage is full: free some space"),
    (r"\b5\d\d [A-Z]", "The server failed, and may be full: see its log, then run the task again"),
    (r"redirect", "The bucket may be in another region: set region in storage_options"),
    (r"error sending request|timed out|[Cc]onnect", "Check the endpoint and the network, then run the task again"),
)


def secrets_in(options: Mapping[str, object] | None) -> list[str]:
    """The values of storage_options that must never be shown."""
    return [
        str(value)
        for name, value in (options or {}).items()
        if value and not isinstance(value, bool) and any(word in str(name).lower() for word in _SECRET_WORDS)
    ]


class CloudStorage(Storage):
    def __init__(self, url: str, options: Mapping[str, object], timeout: float) -> None:
        try:
            import obstore
        except ImportError:
            raise MissingLibraryError("obstore", "to reach object storage") from None
        self.location = url.rstrip("/")
        self._secrets = secrets_in(options)
        self._errors = obstore.exceptions
        config, client = _split_options(options, timeout)
        retry = {"max_retries": _MOST_RETRIES, "retry_timeout": timedelta(seconds=timeout)}
        from_url: Any = obstore.store.from_url
        try:
            self._store = from_url(self.location, config=config, client_options=client, retry_config=retry)
        except (self._errors.BaseError, ValueError, TypeError, OSError) as error:
            raise InputError(
                f"Cannot open the storage {self.location}: {self._first_line(error)}. Check it and storage_options"
            ) from None

    def read(self, key: str, position: int, size: int) -> memoryview:
        if size == 0:
            return memoryview(b"")
        try:
            with self._doing("read", key):
                return memoryview(self._store.get_range(self._checked(key), start=position, length=size))
        except NotFoundError:
            raise
        except StorageError as error:
            # A range that starts past the end is an error to the server, and a short read to us.
            if re.search(r"\b416 |InvalidRange", str(error)):
                return memoryview(b"")
            raise

    def stat(self, key: str) -> StoredFile | None:
        with suppress(NotFoundError), self._doing("read", key):
            return _entry(self._store.head(self._checked(key)))
        return None

    def entries(self, folder: str) -> Iterator[StoredFile]:
        with self._doing("list", folder):
            for page in self._store.list(self._checked(folder), chunk_size=1000):
                yield from map(_entry, page)

    def folders(self) -> list[str]:
        with self._doing("list", ""):
            return sorted(self._store.list_with_delimiter()["common_prefixes"])

    def write(self, key: str, data: Buffer, *, durable: bool = True) -> None:
        # One request a file: a killed multipart upload would leave parts that are billed and never listed.
        with self._doing("write", key):
            self._store.put(self._checked(key), _sendable(data), use_multipart=False)

    def create(self, key: str, data: Buffer) -> bool:
        # Looking first also serves the servers that ignore a conditional write, or lack it.
        if self.stat(key):
            return False
        with self._doing("write", key):
            try:
                self._store.put(key, _sendable(data), mode="create", use_multipart=False)
            except (self._errors.AlreadyExistsError, self._errors.PreconditionError):
                # A retry whose first attempt landed meets its own file.
                return self.read(key, 0, len(data) + 1) == data
            except (self._errors.BaseError, NotImplementedError) as error:
                if not isinstance(error, NotImplementedError) and "NotImplemented" not in str(error):
                    raise
                self.write(key, data)
        return True

    def delete(self, keys: Iterable[str]) -> None:
        checked = [self._checked(key) for key in keys]
        if not checked:
            return
        with self._doing("remove", checked[0]):
            try:
                self._store.delete(checked)
            except (FileNotFoundError, self._errors.NotFoundError):
                for key in checked:
                    with suppress(FileNotFoundError, self._errors.NotFoundError):
                        self._store.delete(key)

    def check_writable(self) -> None:
        """No cloud tells whether a write would be allowed, so this proves the bucket and the credentials."""
        next(self.entries("locks"), None)

    @contextmanager
    def _doing(self, verb: str, key: str) -> Iterator[None]:
        try:
            yield
        except (self._errors.BaseError, OSError, ValueError) as error:
            absent = isinstance(error, (FileNotFoundError, self._errors.NotFoundError))
            if verb == "read" and absent and not re.search(_ADVICE[0][0], str(error)):
                raise NotFoundError(f"{self.describe(key)} is missing") from None
            cause = self._first_line(error)
            advice = next((f". {advice}" for pattern, advice in _ADVICE if re.search(pattern, cause)), "")
            raise StorageError(f"Cannot {verb} {self.describe(key)}{advice}. The client said: {cause}") from None

    def _first_line(self, error: Exception) -> str:
        text = " ".join(str(error).split("Debug source:", maxsplit=1)[0].split())
        text = re.sub(r"(https?://[^\s?]+)\?\S+", r"\1", text)  # a query may hold a signature
        text = re.sub(r"<\?xml.*?<Code>(\w+)</Code>\s*<Message>([^<]*).*", r"\1: \2", text)
        for secret in self._secrets:
            text = text.replace(secret, "********")
        return text[:600]


def _split_options(options: Mapping[str, object], timeout: float) -> tuple[dict[str, str], dict[str, object]]:
    # `timeout` is time without progress. obstore's own limit is for a whole request, which a slow link would pass.
    backoff = timedelta(seconds=timeout)
    client: dict[str, object] = {"connect_timeout": backoff, "timeout": min(10 * backoff, _LONGEST_REQUEST)}
    client["read_timeout"] = backoff
    config = {}
    for name, value in options.items():
        key = str(name).lower()
        if isinstance(value, (dict, list)):
            raise InputError(f"storage_options.{name} must be text, a number or a boolean")
        if value is None or value == "":
            continue
        text = str(value).lower() if isinstance(value, bool) else str(value)
        if key.removeprefix("aws_") in _CLIENT_OPTIONS:
            client[key.removeprefix("aws_")] = f"{text}s" if key.endswith("timeout") and text.isdigit() else text
        else:
            config[key] = text
    endpoints = [value for key, value in config.items() if "endpoint" in key or key.endswith("base_url")]
    endpoints += [value for key, value in os.environ.items() if key.startswith("AWS_ENDPOINT")]
    if any(endpoint.startswith("http://") for endpoint in endpoints):
        client.setdefault("allow_http", True)
    return config, client


def _sendable(data: Buffer) -> bytes:
    return data if isinstance(data, bytes) else bytes(data)


def _entry(found: Mapping[str, Any]) -> StoredFile:
    return StoredFile(found["path"], found["size"], found["last_modified"].timestamp())
