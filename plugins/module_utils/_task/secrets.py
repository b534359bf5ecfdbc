"""Keeping secrets out of messages without Ansible's masking, which would rewrite names, offsets and plans too."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from .._storage.masking import credentials_in_urls, is_secret_option, masked
from .._storage.options import KEY_VARIABLE, SETTING_VARIABLES


def scrubber(no_log_values: Iterable[str], params: Mapping[str, Any], more: Iterable[str]) -> Callable[[str], str]:
    """Our own code puts no secret in a message; this catches what a library echoes."""
    storage_options = params.get("storage_options") or {}
    harmless = {str(value) for name, value in storage_options.items() if not is_secret_option(name)}
    secrets = {*(set(no_log_values) - harmless), *more, *credentials_in_urls(params, storage_options, os.environ)}
    variables = [KEY_VARIABLE, *(name for key, name in SETTING_VARIABLES.items() if is_secret_option(key))]
    secrets.update(os.environ.get(name, "").strip() for name in variables)
    return lambda text: masked(text, secrets)
