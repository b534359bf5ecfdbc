"""Running a module from the installed collection, where Python imports only what is used and keeps its bytecode."""

from __future__ import annotations

import importlib
from pathlib import Path

MODULE_VARIABLE = "FAILSAFE_KAFKA_MODULE_FILE"
_PLUGINS = "ansible_collections.failsafe.kafka.plugins"


def run_installed(module_file: str) -> None:
    path = Path(module_file)
    # These packages came in Ansible's payload, which holds nothing else of ours.
    for package in ("modules", "module_utils", "module_utils._task"):
        importlib.import_module(f"{_PLUGINS}.{package}").__path__ = [str(path.parents[1].joinpath(*package.split(".")))]
    importlib.import_module(f"{_PLUGINS}.modules.{path.stem}").main()
