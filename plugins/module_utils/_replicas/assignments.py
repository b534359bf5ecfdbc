"""Exact assignments: the `assignments` option, and the JSON of kafka-reassign-partitions."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from typing import Any

from .._errors import InputError, listed
from .._model.moves import ReplicaTarget
from .._model.topics import TopicPartition
from .._options.entries import parse_keyed
from .._options.json_input import parse_json, read_json_file
from .._options.names import text, topic_names
from .._units import parse_count, whole_number
from .placement import broker_id

_ANY_LOG_DIR = "any"
_KEYS = ("topic", "partition", "replicas", "log_dirs")


def read_assignments(params: Mapping[str, Any]) -> dict[TopicPartition, ReplicaTarget]:
    given = params["assignments"]
    if params["assignments_file"] is not None:
        source = f"assignments_file {text(params['assignments_file'], 'assignments_file')}"
        return _parse_document(read_json_file(params["assignments_file"], source), source)
    if given is None:
        return {}
    document = parse_json(given.encode(), "assignments") if isinstance(given, str) else given
    return _parse_document({"partitions": document} if isinstance(document, list) else document, "assignments")


def _parse_document(document: object, source: str) -> dict[TopicPartition, ReplicaTarget]:
    if isinstance(document, Mapping) and "topics" in document and "partitions" not in document:
        raise InputError(
            f"{source} is a topics-to-move file, the input of --generate, and not a plan. "
            "Give the plan made from it, or name its topics under topics, with drain or replication_factor"
        )
    if not isinstance(document, Mapping) or not isinstance(document.get("partitions"), list):
        raise InputError(f'{source} has no "partitions" list of mappings with topic, partition and replicas')
    if whole_number(document.get("version", 1)) != 1:
        raise InputError(f"{source} has version {document['version']!r}, and only 1 exists")
    if not document["partitions"]:
        raise InputError(f'{source} lists no partition. An empty list never means "all"')
    return dict(sorted(parse_keyed(document["partitions"], source, _parse_entry).items()))


def _parse_entry(entry: object, where: str) -> tuple[TopicPartition, ReplicaTarget]:
    if not isinstance(entry, Mapping) or any(entry.get(key) is None for key in _KEYS[:3]):
        raise InputError(f"{where} must be a mapping with topic, partition and replicas")
    if misspelt := [key for key in entry if key != "log_dirs" and str(key).startswith("log")]:
        raise InputError(f"{where}: {listed(misspelt)} would be ignored. The key is log_dirs")
    topic = topic_names(text(entry["topic"], f"{where}: topic"), where)[0]
    key = TopicPartition(topic, parse_count(entry["partition"], f"{where}: partition"))
    if not isinstance(entry["replicas"], list) or not entry["replicas"]:
        raise InputError(f"{where}: replicas must be a list of at least one broker id; got {entry['replicas']!r}")
    replicas = tuple(broker_id(node, f"{where}: a replica") for node in entry["replicas"])
    if len(set(replicas)) < len(replicas):
        raise InputError(f"{where}: replicas {listed(replicas)} name a broker twice. Each can hold one replica")
    given = entry.get("log_dirs")
    if given is None:
        return key, ReplicaTarget(replicas)
    if not isinstance(given, list) or len(given) != len(replicas):
        raise InputError(f'{where}: log_dirs must list a path, or "any", for each of the replicas {listed(replicas)}')
    paths = {node: text(path, f"{where}: log_dirs") for node, path in zip(replicas, given, strict=True)}
    return key, ReplicaTarget(
        replicas, {node: posixpath.normpath(path) for node, path in paths.items() if path.lower() != _ANY_LOG_DIR}
    )


def as_document(targets: Mapping[TopicPartition, ReplicaTarget]) -> dict[str, object]:
    """In the form that both this module and Kafka's tool read."""
    partitions = [
        {
            **key.as_result(),
            "replicas": list(target.replicas),
            "log_dirs": [target.log_dirs.get(node, _ANY_LOG_DIR) for node in target.replicas],
        }
        for key, target in targets.items()
    ]
    return {"version": 1, "partitions": partitions}
