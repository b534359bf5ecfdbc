"""The JSON documents of Kafka's own tools, from a file or an option."""

from __future__ import annotations

import json
from pathlib import Path

from .._errors import InputError

_LARGEST = 16 << 20


def read_json_file(path: str, source: str) -> object:
    """`source` names the file in messages."""
    try:
        with Path(path).open("rb") as file:
            return parse_json(file.read(_LARGEST + 1), source)
    except OSError as error:
        raise InputError(f"Cannot read {source} on the host that runs the task: {error.strerror}") from None


def parse_json(content: bytes, source: str) -> object:
    """Keys come back in lower case, since no two of Kafka's differ only by that."""
    if len(content) > _LARGEST:
        raise InputError(f"{source} is larger than the limit of {_LARGEST >> 20} MiB. Split it")
    try:
        return json.loads(content, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise InputError(f"{source} is nested too deeply to be one of Kafka's files") from None
    except ValueError as error:
        raise InputError(f"{source} is not one valid JSON document: {error}") from None


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    mapping: dict[str, object] = {}
    for key, value in pairs:
        if key.lower() in mapping:
            raise ValueError(f'the key "{key}" stands twice in one object. Keep one')
        mapping[key.lower()] = value
    return mapping
