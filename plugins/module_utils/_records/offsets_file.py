"""Exact offsets: the `offsets` option, and the JSON file of kafka-delete-records."""

from __future__ import annotations

from collections.abc import Mapping

from .._errors import InputError
from .._model.topics import TopicPartition
from .._options.entries import parse_keyed
from .._options.json_input import read_json_file
from .._options.names import text, topic_names
from .._units import parse_count, whole_number

TO_THE_END = -1


def parse_offsets(entries: object, source: str) -> dict[TopicPartition, int]:
    if not isinstance(entries, list):
        raise InputError(f"{source} must be a list of mappings with topic, partition and offset")
    return parse_keyed(entries, source, _parse_entry)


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
    document = read_json_file(path, source)
    if not isinstance(document, dict) or "partitions" not in document:
        raise InputError(f'{source} has no "partitions" list, so it is not a file for kafka-delete-records')
    if whole_number(document.get("version", 1)) != 1:
        raise InputError(f"{source} has version {document['version']!r}, and only 1 exists")
    return parse_offsets(document["partitions"], source)
