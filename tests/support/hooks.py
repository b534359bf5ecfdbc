"""Hooks for `run_module`, which run in the module's process before the module does."""

from __future__ import annotations

import importlib
import itertools
import os
import signal
import sys
from dataclasses import dataclass

CONNECTION = "ansible_collections.failsafe.kafka.plugins.module_utils._client.connection"


@dataclass(frozen=True)
class SignalAtWrite:
    """Signal the module just before or after its nth writing request (from 1), or its nth real request to `api`."""

    nth: int
    when: str = "before"
    api: str | None = None
    number: int = signal.SIGKILL

    def __call__(self):
        if self.when not in ("before", "after"):
            raise ValueError(f"when must be 'before' or 'after', not {self.when!r}")
        connection = importlib.import_module(CONNECTION).Connection
        original, counter = connection.call, itertools.count(1)

        def call(instance, api, *args, **kwargs):
            validates = bool(args) and args[0].get("validate_only")
            counts = api.name == self.api and not validates if self.api else api.writes
            chosen = counts and next(counter) == self.nth
            if chosen and self.when == "before":
                os.kill(os.getpid(), self.number)
            try:
                return original(instance, api, *args, **kwargs)
            finally:
                if chosen and self.when == "after":
                    os.kill(os.getpid(), self.number)

        connection.call = call


@dataclass(frozen=True)
class WithoutLibrary:
    """Make a library look as if it were not installed."""

    name: str

    def __call__(self):
        sys.modules[self.name] = None
