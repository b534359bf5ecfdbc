"""Storage in S3, Google Cloud Storage or Azure Blob Storage, through obstore."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache
from typing import Any

from .._batches.batches import Buffer
from .._errors import InputError, MissingLibraryError, StorageError, WayOn
from .._runtime.threads import parallel_map
from .masking import credentials_in_urls, is_secret_option, masked
from .object_settings import split_options, upload_seconds
from .storage import (
    ArchivedError,
    DeniedError,
    NotFoundError,
    Storage,
    StorageFullError,
    StoredFile,
    denied_removal,
    may_be_ours,
)

_MOST_RETRIES = 6
_REQUESTS_AT_ONCE = 16
_NO_SUCH_FILE = "locks/no-such-file"
_NO_BUCKET = r"NoSuchBucket|ContainerNotFound|bucket does not exist"
_WANTS_CHECKSUM = re.compile(r"Content-?MD5|x-amz-checksum-", re.IGNORECASE)
# The first that matches the client's words tells the kind of error, and what to do about it.
_CAUSES = (
    (_NO_BUCKET, StorageError, "The bucket does not exist: create it, or mend the URL"),
    (
        r"InvalidObjectState|BlobArchived|BlobBeingRehydrated",
        ArchivedError,
        "It has moved to an archive storage class, such as Glacier. Have the storage service bring the backup's files "
        "back (S3 calls that restore, and Azure rehydrate), then run the task again",
    ),
    (
        r"BlobImmutable|blob is immutable|[Rr]etentionPolicyNotMet|ObjectUnderActiveHold|[Oo]bject [Ll]ock|WORM",
        DeniedError,
        "The bucket's retention lock protects it: wait until that has run out",
    ),
    (
        r"InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken|AuthenticationFailed|\b401 [A-Z]",
        StorageError,
        "The credentials were refused: check storage_options",
    ),
    (
        r"\b403 [A-Z]|AccessDenied|Access Denied|\(code: 403\)",
        DeniedError,
        "The credentials were refused, or lack this right: check storage_options and the bucket's policy",
    ),
    (r"169\.254\.169\.254|metadata\.google", StorageError, "No credentials were found: set them in storage_options"),
    (
        r"\b507 |[Nn]o (free|writable) volumes|StorageFull|QuotaExceeded",
        StorageFullError,
        "The storage is full: free some space",
    ),
    (r"\b5\d\d [A-Z]", StorageError, "The server failed, and may be full: see its log, then run the task again"),
    (r"redirect", StorageError, "The bucket may be in another region: set region in storage_options"),
    (
        r"error sending request|timed out|[Cc]onnect",
        StorageError,
        "Check the endpoint and the network, then run the task again",
    ),
)


class CloudStorage(Storage):
    # The client takes some 40 MiB, and holds a download twice while it arrives.
    own_memory = 36 << 20

    ways_back = (
        WayOn(
            "If files were deleted from a bucket that has versioning or Object Lock, their old versions are still "
            "there. Write nothing more to it, and remove the delete markers, as docs/backups/storage.md shows"
        ),
    )

    def __init__(self, url: str, options: Mapping[str, object], timeout: float) -> None:
        try:
            import obstore
        except ImportError:
            raise MissingLibraryError("obstore", "to reach object storage") from None
        self.location = url.rstrip("/")
        self._secrets = {str(value).strip() for name, value in options.items() if is_secret_option(name)}
        self._secrets |= credentials_in_urls(options, os.environ)
        self._errors, self._from_url = obstore.exceptions, obstore.store.from_url
        self._config, self._client_options = split_options(url, options, timeout)
        self._timeout, self._is_s3 = timeout, url.startswith("s3")
        self._own_read_timeout = any(str(name).lower().endswith("read_timeout") for name in options)
        self._checksum: str | None = None
        self._client = cache(self._new_client)
        try:
            self._store = self._client()
        except (self._errors.BaseError, ValueError, TypeError, OSError) as error:
            raise InputError(
                f"Cannot open the storage {self.location}: {self._first_line(error)}. Check it and storage_options"
            ) from None

    def _new_client(self, more_seconds: int = 0, checksum: str | None = None, *, bulk: bool = False) -> Any:
        config, client = dict(self._config), dict(self._client_options)
        if checksum:
            config["checksum_algorithm"] = checksum
        if self._is_s3 and not bulk and not any(key.endswith("disable_bulk_delete") for key in config):
            config["disable_bulk_delete"] = "true"
        if not self._own_read_timeout:
            client["read_timeout"] = timedelta(seconds=self._timeout + more_seconds)
        retry = {"max_retries": _MOST_RETRIES, "retry_timeout": timedelta(seconds=self._timeout)}
        from_url: Any = self._from_url
        return from_url(self.location, config=config, client_options=client, retry_config=retry)

    def read_clock(self) -> float | None:
        from .server_clock import server_time

        # obstore shows neither a reply's headers nor the server's address, but an error names the URL it asked.
        try:
            self._store.head(_NO_SUCH_FILE)
        except (self._errors.BaseError, OSError) as error:
            if server := re.search(r"HEAD (https?://[^/\s]+)", str(error)):
                return server_time(server[1], self._client_options, self._timeout)
        return None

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
            if re.search(r"\b416 |InvalidRange|Wanted range starting at", str(error)):
                return memoryview(b"")
            raise

    def stat(self, key: str) -> StoredFile | None:
        found = self._head(key)
        # obstore 0.11 gives the path with the store's prefix here.
        return _entry(found)._replace(key=key) if found else None

    def entries(self, folder: str) -> Iterator[StoredFile]:
        with self._doing("list", folder):
            for page in self._store.list(self._checked(folder), chunk_size=1000):
                # Consoles mark a folder with an empty object of its name.
                files = (_entry(found) for found in page if found["path"] != folder)
                yield from (file for file in files if all(map(may_be_ours, file.key.split("/"))))

    def folders(self) -> list[str]:
        with self._doing("list", ""):
            return sorted(filter(may_be_ours, self._store.list_with_delimiter()["common_prefixes"]))

    def write(self, key: str, data: Buffer, *, durable: bool = True) -> None:
        with self._doing("write", key):
            self._put(key, data, "overwrite")

    def touch(self, key: str) -> None:
        self._put_new(key, b"")

    def create(self, key: str, data: Buffer) -> bool:
        # Looking first also serves the servers that ignore a conditional write, or lack it.
        if self.stat(key):
            return False
        # A retry whose first attempt landed meets its own file.
        return self._put_new(key, data) or self.read(key, 0, len(data) + 1) == data

    def creates_atomically(self, existing_key: str) -> bool:
        return not self._put_new(existing_key, b"")

    def delete(self, keys: Iterable[str]) -> None:
        checked = [self._checked(key) for key in keys]
        if len(checked) > _REQUESTS_AT_ONCE:
            # Some servers lack the bulk request, and it reports only its first failure. Then we ask about each file.
            with suppress(StorageError), self._doing("remove", checked[0]):
                self._client(bulk=True).delete(checked)
                return
        if denied := _failing(checked, self._delete_one, DeniedError):
            raise denied_removal(denied)

    def archived(self, keys: Iterable[str]) -> set[str]:
        """Only a read tells: a storage class does not show whether a copy has been brought back."""

        def probe(key: str) -> None:
            with suppress(NotFoundError):
                self.read(key, 0, 1)

        return set(_failing(list(dict.fromkeys(keys)), probe, ArchivedError))

    def keeps_versions(self, key: str) -> bool:
        """Google gives every object a version, kept or not, so there it cannot be told."""
        return not self.location.startswith("gs:") and self.version(key) is not None

    def version(self, key: str) -> str | None:
        version = (self._head(key) or {}).get("version")
        return None if version in (None, "", "null") else str(version)

    def read_version(self, key: str, version: str, size: int) -> memoryview:
        with self._doing("read", key):
            found = self._store.get(self._checked(key), options={"version": version, "range": (0, size)})
            return memoryview(found.bytes())

    def check_writable(self) -> None:
        """No cloud tells whether a write would be allowed, so this proves the bucket and the credentials."""
        next(self.entries("locks"), None)

    def _head(self, key: str) -> Mapping[str, Any] | None:
        with suppress(NotFoundError), self._doing("read", key):
            return dict(self._store.head(self._checked(key)))
        return None

    def _put_new(self, key: str, data: Buffer) -> bool:
        """False if the server says that the file exists."""
        with self._doing("write", key):
            try:
                self._put(key, data, "create")
            except (self._errors.AlreadyExistsError, self._errors.PreconditionError):
                return False
            except (self._errors.BaseError, NotImplementedError) as error:
                if isinstance(error, NotImplementedError) or "NotImplemented" in str(error):
                    self.write(key, data)
                # A bucket that forbids replacing may say so before it looks at the condition.
                elif isinstance(error, self._errors.PermissionDeniedError) and self.stat(key):
                    return False
                else:
                    raise
        return True

    def _put(self, key: str, data: Buffer, mode: str) -> None:
        # One request a file: a killed multipart upload would leave parts that are billed and never listed.
        key, body = self._checked(key), data if isinstance(data, bytes) else bytes(data)
        seconds, checksum = upload_seconds(len(body)), self._checksum
        client = self._client(seconds, checksum) if seconds or checksum else self._store
        try:
            client.put(key, body, mode=mode, use_multipart=False)
        except self._errors.BaseError as error:
            if checksum or not self._is_s3 or not _WANTS_CHECKSUM.search(str(error)):
                raise
            # Object Lock requires a checksum. It is sent only when asked for, since some servers refuse one.
            self._checksum = "sha256"
            self._put(key, body, mode)

    def _delete_one(self, key: str) -> None:
        with suppress(NotFoundError), self._doing("remove", key):
            self._store.delete(key)

    @contextmanager
    def _doing(self, verb: str, key: str) -> Iterator[None]:
        try:
            yield
        except (self._errors.BaseError, OSError, ValueError) as error:
            absent = isinstance(error, (FileNotFoundError, self._errors.NotFoundError))
            if verb in ("read", "remove") and absent and not re.search(_NO_BUCKET, str(error)):
                raise NotFoundError(f"{self.describe(key)} is missing") from None
            cause = self._first_line(error)
            kind, advice = next(
                ((kind, f". {advice}") for pattern, kind, advice in _CAUSES if re.search(pattern, cause)),
                (StorageError, ""),
            )
            raise kind(f"Cannot {verb} {self.describe(key)}{advice}. The client said: {cause}") from None

    def _first_line(self, error: Exception) -> str:
        text = " ".join(masked(str(error), self._secrets).split("Debug source:", maxsplit=1)[0].split())
        text = re.sub(r"\ufeff?<\?xml.*?<Code>(\w+)</Code>\s*<Message>([^<]*).*", r"\1: \2", text)
        # The server's own words come last, after names that may be long.
        return text if len(text) <= 600 else f"{text[:200]} ... {text[-400:]}"


def _failing(keys: list[str], attempt: Callable[[str], None], kind: type[StorageError]) -> dict[str, StorageError]:
    """The keys for which `attempt` raises `kind`. Any other error ends the work."""

    def failure(key: str) -> StorageError | None:
        try:
            attempt(key)
        except kind as error:
            return error
        return None

    failures = parallel_map(failure, keys, min(len(keys), _REQUESTS_AT_ONCE))
    return {key: error for key, error in zip(keys, failures, strict=True) if error}


def _entry(found: Mapping[str, Any]) -> StoredFile:
    return StoredFile(found["path"], found["size"], found["last_modified"].timestamp())
