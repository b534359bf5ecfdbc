"""The options that go with a storage. doc_fragments/_storage.py documents them."""

from __future__ import annotations

from typing import Any

STORAGE_CREDENTIAL_OPTIONS: dict[str, dict[str, Any]] = {
    "storage_options": {"type": "dict", "no_log": True, "loss": False},
    "encryption_key": {"type": "raw", "no_log": True, "safeguard": True, "loss": False},
}
