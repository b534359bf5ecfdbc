"""From a task's `storage` and `storage_options` to a Storage."""

from __future__ import annotations

import re
from collections.abc import Mapping
from urllib.parse import unquote

from .._errors import InputError
from .folder import FolderStorage
from .storage import Storage

_CLOUD_SCHEMES = ("s3", "s3a", "gs", "az", "azure", "abfs", "abfss")
_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*):/(/?)(.*)", re.DOTALL)


def open_storage(location: str, options: Mapping[str, object] | None = None, timeout: float = 30) -> Storage:
    """Nothing is read or made yet."""
    if not location.strip() or not location.isprintable():
        raise InputError("The storage is empty or holds control characters. Give a folder, or a URL like s3://bucket/x")
    url = _URL.fullmatch(location)
    if url is None:
        # Taken for a folder, it would put the backup on the disk of a job that may soon be gone.
        if re.match(r"[^/]*://", location):
            raise InputError("The storage is a URL with something before it, such as a space or a quote. Remove that")
        return _folder(location)
    scheme, rest = url[1].lower(), url[3]
    if scheme == "file" and (not url[2] or rest.startswith("/")):
        return _folder("/" + unquote(rest).lstrip("/"))
    # A secret key may hold a slash. Before the @, Azure's own form has the container.
    with_user = "@" in rest.split("/")[0] and not (
        scheme[0] == "a" and re.match(r"[a-z0-9-]+@[\w-]+\.(dfs|blob)\.", rest)
    )
    if "?" in rest or "#" in rest or with_user or re.match(r"[^/]*:.*@", rest):
        raise InputError("The storage URL holds a query, a user or a password. Put credentials in storage_options")
    if scheme not in _CLOUD_SCHEMES or not url[2] or not rest.split("/")[0]:
        raise InputError(
            f"The storage {location} is not a folder, s3://bucket/prefix, gs://bucket/prefix or az://container/prefix. "
            "Give a server's own address as endpoint in storage_options"
        )
    from .object_store import CloudStorage

    return CloudStorage(f"{scheme}://{rest}", options or {}, timeout)


def _folder(path: str) -> Storage:
    try:
        return FolderStorage(path)
    except RuntimeError:
        raise InputError(f"The storage {path} is in the home folder of an unknown user") from None
