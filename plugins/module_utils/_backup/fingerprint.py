"""What a task is out to do to its topics, so that a rerun tells its own undo backup from another task's."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

# Only these are hashed: the rest may differ in a rerun, or be secret.
_TELLING = re.compile(
    r"state|pattern|prune|purge_config|resource_type"
    r"|all|before_\w+|keep_\w+|consumed_by|offsets\w*|partition_ids"
    r"|time|size|cleanup_policy|temporary|backup_id|on_conflict"
    r"|(log\.)?(retention\.\w+|cleanup\.policy)"
)
_LISTS = ("topics", "resources")


def task_fingerprint(params: Mapping[str, Any]) -> str:
    entries = [entry for name in _LISTS for entry in params.get(name) or () if isinstance(entry, Mapping)]
    terms = sorted({_terms(each) for each in (params, *entries)})
    return hashlib.sha256(repr(terms).encode()).hexdigest()[:8]


def _terms(options: Mapping[str, Any]) -> str:
    config = options.get("config")
    given = {**options, **(config if isinstance(config, Mapping) else {})}
    terms = {key: value for key, value in given.items() if _TELLING.fullmatch(str(key)) and value is not None}
    # A broker's name says what is cut. A topic's only chooses, and the plan's scope covers that.
    if options.get("resource_type"):
        terms["name"] = options.get("name")
    return json.dumps(sorted(terms.items()), default=str)
