"""The file that a token's HMAC is handed over in, so that no result holds it."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

from ..._errors import InputError, TaskError
from ..._options.files import read_text

_LONGEST = 1024


def read_hmac(path: str) -> str | None:
    """None where there is no file yet, or one that others could read."""
    file = Path(path)
    try:
        if not file.exists():
            return None
        if not file.is_file() or file.stat().st_size > _LONGEST:
            raise InputError(f"hmac_file: {path} is there, and is no file that holds only an HMAC. Name another")
        return None if file.stat().st_mode & 0o077 else read_text(path, "hmac_file", errors="replace").strip()
    except OSError as error:
        raise InputError(f"Cannot read the hmac_file {path}: {error.strerror}") from None


def require_writable(path: str) -> None:
    folder = Path(path).parent
    if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"hmac_file: the folder {folder} is missing or cannot be written. Create it first")


def write_hmac(path: str, password: str) -> None:
    """Whole or not at all, and for its owner's eyes only."""
    try:
        descriptor, name = tempfile.mkstemp(prefix=".hmac-", dir=Path(path).parent)
        try:
            with os.fdopen(descriptor, "w") as file:
                file.write(password)
            Path(name).replace(path)
        finally:
            Path(name).unlink(missing_ok=True)
    except OSError as error:
        raise TaskError(f"Cannot write the hmac_file {path}: {error.strerror}. Mend that, and run again") from None
