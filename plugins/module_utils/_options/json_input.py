"""The JSON documents of Kafka's own tools, from a file or an option."""

from __future__ import annotations

import json

from .._errors import InputError
from .files import MOST_MIB, read_file


def read_json_file(path: str, source: str) -> object:
    """`source` names the file in messages."""
    return parse_json(read_file(path, source), source)


def parse_json(content: bytes, source: str) -> object:
    """Keys come back in lower case, since no two of Kafka's differ only by that."""
    if len(content) > MOST_MIB << 20:
        raise InputError(f"{source} is larger than the limit of {MOST_MIB} MiB. Split it")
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
