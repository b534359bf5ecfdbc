"""Keeping secrets out of messages without Ansible's masking, which would rewrite names, offsets and plans too."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

# Our own code puts no secret in a message; this catches what a library echoes. A short one would match ordinary words.
_SHORTEST_SCRUBBED = 8
_SECRET_KEY = re.compile(r"secret|key|token|password|sas|credential|account", re.IGNORECASE)


def scrubber(no_log_values: Iterable[str], params: Mapping[str, Any], more: Iterable[str]) -> Callable[[str], str]:
    storage_options = params.get("storage_options") or {}
    harmless = {str(value) for key, value in storage_options.items() if not _SECRET_KEY.search(str(key))}
    secrets = {*(set(no_log_values) - harmless), *more}
    longest_first = sorted((secret for secret in secrets if len(secret) >= _SHORTEST_SCRUBBED), key=len, reverse=True)

    def scrub(text: str) -> str:
        for secret in longest_first:
            text = text.replace(secret, "********")
        return text

    return scrub
