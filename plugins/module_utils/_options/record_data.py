"""Records' keys and values as users write them: text, JSON or base64."""

from __future__ import annotations

import base64
import binascii
import json

from .._errors import InputError


def record_keys(given: object, option: str, key_format: str) -> frozenset[bytes]:
    """One key or a list of them."""
    keys = given if isinstance(given, list) else [given]
    if not keys or given == "" or None in keys:
        raise InputError(f"{option} is empty, or holds a null. For the key of no bytes, write ['']")
    return frozenset(encoded(key, option, key_format) for key in keys)


def encoded(given: object, where: str, form: str) -> bytes:
    try:
        if form == "json" or (form == "text" and isinstance(given, (dict, list))):
            return json.dumps(given, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()
        if not isinstance(given, str):
            raise InputError(
                f"{where} must be text, but got the {type(given).__name__} {given!r}. "
                "YAML may have changed it: put it in quotes"
            )
        return base64.b64decode("".join(given.split()), validate=True) if form == "base64" else given.encode()
    except binascii.Error:
        raise InputError(f"{where} is not base64") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where} cannot be written as {form}: {error}") from None
