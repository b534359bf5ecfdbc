"""Faults that strike inside a module's process."""

from __future__ import annotations

import contextlib
import importlib
import itertools
import os
import random
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tests.support.hooks import CONNECTION


def _die():
    os.kill(os.getpid(), signal.SIGKILL)


@dataclass(frozen=True)
class Mishaps:
    """SIGKILL `delay` seconds into the nth step, and a hang-up behind a share of the Produce requests.

    A step is a request of `api`, or a file in `storage` being created, linked, renamed or removed.
    Each lost acknowledgement leaves a byte in the file `ledger`.
    """

    nth: int | None
    delay: float
    api: str
    storage: str
    lost_share: float
    ledger: str
    seed: float
    also: Callable[[], None] | None = None

    def __call__(self):
        if self.also:
            self.also()
        connection = importlib.import_module(CONNECTION).Connection
        original, counter, chance = connection.call, itertools.count(1), random.Random(self.seed)
        ledger = os.open(self.ledger, os.O_WRONLY | os.O_APPEND | os.O_CREAT)

        def step():
            if next(counter) == self.nth:
                threading.Timer(self.delay, _die).start() if self.delay else _die()

        def call(instance, api, fields, meanwhile=None):
            def hang_up():
                with contextlib.suppress(OSError):
                    instance._socket.shutdown(socket.SHUT_RDWR)
                os.write(ledger, b".")
                raise ConnectionResetError("the reply was lost")

            if api.name == self.api:
                step()
            lost = api.name == "Produce" and chance.random() < self.lost_share
            return original(instance, api, fields, hang_up if lost else meanwhile)

        def audit(event, arguments):
            creates = event == "open" and arguments[2] & os.O_CREAT
            if (creates or event in ("os.link", "os.rename", "os.remove")) and self.storage in str(arguments[0]):
                step()

        connection.call = call
        sys.addaudithook(audit)


@dataclass(frozen=True)
class WaitAtWrite:
    """Before the nth writing request, make the file `arrived` and wait for the file `gate`. Heartbeats go on."""

    nth: int
    arrived: Path
    gate: Path

    def __call__(self):
        connection = importlib.import_module(CONNECTION).Connection
        original, counter = connection.call, itertools.count(1)

        def call(instance, api, *args):
            if api.writes and next(counter) == self.nth:
                self.arrived.touch()
                while not self.gate.exists():
                    time.sleep(0.05)
            return original(instance, api, *args)

        connection.call = call


@dataclass(frozen=True)
class NoteThrottling:
    """Add a line to the file `ledger` for each reply that says that a quota holds us back."""

    ledger: Path

    def __call__(self):
        connection = importlib.import_module(CONNECTION).Connection
        original = connection.call

        def call(instance, api, *args):
            reply = original(instance, api, *args)
            if getattr(reply, "throttle_time_ms", 0):
                with self.ledger.open("a") as file:
                    print(api.name, file=file)
            return reply

        connection.call = call
