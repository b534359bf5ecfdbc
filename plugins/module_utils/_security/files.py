"""Reading the small files that security settings point to."""

from __future__ import annotations

import codecs
from pathlib import Path

from .._errors import InputError

_LARGEST_MIB = 8


def read_file(path: str, label: str) -> bytes:
    """`label` names the file in errors. It is the caller who knows whether the path may be shown."""
    try:
        with Path(path).expanduser().open("rb") as file:
            content = file.read((_LARGEST_MIB << 20) + 1)
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or "Not a valid path"
        where = "" if path.startswith(("/", "~")) else f", and a relative path counts from {Path.cwd()}"
        raise InputError(f"Cannot read {label}: {cause}. It is read on the host that runs the module{where}") from None
    if len(content) > _LARGEST_MIB << 20:
        raise InputError(f"{label} is larger than {_LARGEST_MIB} MiB, so it cannot be the right file")
    return content


def without_byte_order_mark(content: bytes) -> bytes:
    """Text as an editor without byte order marks would have saved it."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", errors="replace").encode()
    return content.removeprefix(codecs.BOM_UTF8)
