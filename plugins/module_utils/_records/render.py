"""Records as a task's result."""

from __future__ import annotations

import base64
import json
import math
from contextlib import suppress
from typing import Any

from .._batches.records import Record
from .._model.topics import TopicPartition
from .._units import show_time

_DEEPEST_JSON = 32


def render(partition: TopicPartition, record: Record, key_format: str, value_format: str) -> dict[str, Any]:
    key, key_is = decoded(record.key, key_format)
    value, value_is = decoded(record.value, value_format)
    headers = [
        dict(zip(("name", "value", "format"), (name.decode(errors="replace"), *decoded(data, "text")), strict=True))
        for name, data in record.headers
    ]
    return {
        "topic": partition.topic,
        "partition": partition.partition,
        "offset": record.offset,
        "timestamp": record.timestamp,
        "time": show_time(record.timestamp) if record.timestamp >= 0 else None,
        "key": key,
        "key_format": key_is,
        "value": value,
        "format": value_is,
        "headers": headers,
    }


def decoded(data: bytes | None, wanted: str) -> tuple[object, str | None]:
    """The data and the format that it came out in: JSON falls back to text, and text to base64."""
    if data is None:
        return None, None
    if wanted != "base64":
        with suppress(UnicodeDecodeError):
            text = data.decode()
            if wanted == "json":
                with suppress(ValueError, RecursionError):
                    if _survives(document := json.loads(text), _DEEPEST_JSON):
                        return document, "json"
            return text, "text"
    return base64.b64encode(data).decode(), "base64"


def _survives(document: object, depth: int) -> bool:
    """Whether Ansible hands this on unchanged. It reads some keys as its own markup, and drops others."""
    if isinstance(document, dict):
        reserved = any(key.startswith(("_ansible_", "__ansible_")) for key in document)
        return not reserved and _survives([*document, *document.values()], depth)
    if isinstance(document, list):
        return depth > 0 and all(_survives(item, depth - 1) for item in document)
    if isinstance(document, str):
        return document.encode(errors="ignore").decode() == document
    return not isinstance(document, float) or math.isfinite(document)
