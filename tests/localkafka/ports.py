"""Loopback ports that nobody else is about to take."""

from __future__ import annotations

import random
import socket

from filelock import FileLock

from .downloads import CACHE

LOOPBACK = "127.0.0.1"
# Below the ephemeral range, so that no outgoing connection takes a port before its server binds it.
PORTS = range(12000, 32000)


def free_port() -> int:
    """The next unused port. A counter shared by all processes keeps two of them from getting the same one."""
    CACHE.mkdir(parents=True, exist_ok=True)
    counter = CACHE / "last-port"
    with FileLock(CACHE / "last-port.lock"):
        last = int((counter.exists() and counter.read_text()) or random.choice(PORTS))
        for step in range(1, len(PORTS)):
            port = PORTS[(last - PORTS.start + step) % len(PORTS)]
            if _is_free(port):
                counter.write_text(str(port))
                return port
    raise RuntimeError(f"No free port in {PORTS}")


def _is_free(port: int) -> bool:
    with socket.socket() as probe:
        try:
            probe.bind((LOOPBACK, port))
        except OSError:
            return False
    return True
