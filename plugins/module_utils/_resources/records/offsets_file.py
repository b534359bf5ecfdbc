"""Exact offsets: the `offsets` option, and the JSON file of kafka-delete-records."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path

from ..._model.errors import InputError, raise_all
from ..._model.names import text, topic_names
from ..._model.topics import TopicPartition
from ..._model.units import parse_count, whole_number

TO_THE_END = -1
_LARGEST_FILE = 16 << 20


def parse_offsets(entries: object, source: str) -> dict[TopicPartition, int]:
    if not isinstance(entries, list):
        raise InputError(f"{source} must be a list of mappings with topic, partition and offset")
    offsets: dict[TopicPartition, int] = {}
    problems = []
    for number, entry in enumerate(entries, 1):
        try:
            key, offset = _parse_entry(entry, f"{source}, entry {number}")
        except InputError as error:
            problems.append(str(error))
            continue
        if key in offsets:
            problems.append(f"{source}, entry {number}: {key} is listed twice. Keep one")
        offsets[key] = offset
    raise_all(problems)
    return offsets


def _parse_entry(entry: object, where: str) -> tuple[TopicPartition, int]:
    if not isinstance(entry, Mapping):
        raise InputError(f"{where} must be a mapping with topic, partition and offset")
    for key in ("topic", "partition", "offset"):
        if entry.get(key) is None:
            raise InputError(f"{where} has no {key}. Each entry needs topic, partition and offset")
    if isinstance(entry["offset"], float):
        raise InputError(f"{where}: the offset {entry['offset']} has a decimal point. Write a whole number")
    topic = topic_names(text(entry["topic"], f"{where}: topic"), where)[0]
    partition = parse_count(entry["partition"], f"{where}: partition")
    return TopicPartition(topic, partition), parse_count(entry["offset"], f"{where}: offset", least=TO_THE_END)


def read_offsets_file(path: str) -> dict[TopicPartition, int]:
    source = f"offsets_file {path}"
    try:
        with Path(path).open("rb") as file:
            content = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise InputError(f"Cannot read {source} on the host that runs the task: {error.strerror}") from None
    if len(content) > _LARGEST_FILE:
        raise InputError(f"{source} is larger than the limit of {_LARGEST_FILE >> 20} MiB. Split it")
    try:
        document = json.loads(content, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise InputError(f"{source} is nested too deeply to be a delete-records file") from None
    except ValueError as error:
        raise InputError(f"{source} is not one valid JSON document: {error}") from None
    if not isinstance(document, dict) or "partitions" not in document:
        raise InputError(f'{source} has no "partitions" list, so it is not a file for kafka-delete-records')
    if whole_number(document.get("version", 1)) != 1:
        raise InputError(f"{source} has version {document['version']!r}, and only 1 exists")
    return parse_offsets(document["partitions"], source)


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Keys are read in any letter case, since no two of Kafka's differ only by that."""
    mapping: dict[str, object] = {}
    for key, value in pairs:
        if key.lower() in mapping:
            raise ValueError(f'the key "{key}" stands twice in one object. Keep one')
        mapping[key.lower()] = value
    return mapping
