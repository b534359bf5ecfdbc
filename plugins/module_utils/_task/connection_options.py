"""The options that every module takes. doc_fragments/_connection.py documents them."""

from __future__ import annotations

from typing import Any

# No defaults and no fallbacks here: settings.py ranks options, the environment and the properties file.
CONNECTION_OPTIONS: dict[str, dict[str, Any]] = {
    "bootstrap_servers": {"type": "raw"},
    "cluster_id": {"type": "raw"},
    "protected_topics": {"type": "raw"},
    "journal_topic": {"type": "raw"},
    "timeout": {"type": "raw"},
}
