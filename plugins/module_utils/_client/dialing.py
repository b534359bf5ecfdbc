"""Opening a TCP connection."""

from __future__ import annotations

import errno
import os
import select
import socket
import time
from typing import Any

from .._protocol.address import Address
from .._protocol.failures import Unreachable

HEAD_START_SECONDS = 0.05


def dial(address: Address, seconds: float) -> socket.socket:
    """A blocking socket whose timeout is `seconds`."""
    try:
        # As bytes, an ASCII name spares the import of the IDNA codec.
        host = address.host.encode() if address.host.isascii() else address.host
        candidates = socket.getaddrinfo(host, address.port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise Unreachable(
            f"Cannot connect to {address}: the host name {address.host} is unknown here ({cause}). "
            "Check its spelling, and this host's DNS"
        ) from None
    try:
        connected = _first_to_accept(list(candidates), time.monotonic() + seconds)
    except ConnectionRefusedError:
        raise Unreachable(
            f"Cannot connect to {address}: Connection refused. Check the port, and that the broker is running"
        ) from None
    except TimeoutError:
        raise Unreachable(
            f"Cannot connect to {address}: no answer in {seconds:g} s. The host is down, or a firewall is in the way"
        ) from None
    except OSError as error:
        raise Unreachable(f"Cannot connect to {address}: {error.strerror or error}") from None
    connected.settimeout(seconds)
    connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connected


def _first_to_accept(candidates: list[Any], deadline: float) -> socket.socket:
    """One name may stand for several brokers, or for IPv6 and IPv4. A dead one must not hold up the rest."""
    errors: list[OSError] = []
    pending: dict[int, socket.socket] = {}
    poller = select.poll()
    try:
        while candidates or pending:
            if candidates:
                try:
                    attempt = _start(candidates.pop(0))
                except OSError as error:
                    errors.append(error)
                    continue
                pending[attempt.fileno()] = attempt
                poller.register(attempt, select.POLLOUT)
            ready = poller.poll(1000 * (HEAD_START_SECONDS if candidates else max(deadline - time.monotonic(), 0)))
            if not ready and not candidates:
                raise TimeoutError
            for descriptor, _events in ready:
                poller.unregister(descriptor)
                attempt = pending.pop(descriptor)
                if not (code := attempt.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)):
                    return attempt
                attempt.close()
                errors.append(OSError(code, os.strerror(code)))
    finally:
        for attempt in pending.values():
            attempt.close()
    raise max(errors, key=lambda error: isinstance(error, ConnectionRefusedError))


def _start(candidate: Any) -> socket.socket:
    family, kind, protocol, _name, target = candidate
    attempt = socket.socket(family, kind, protocol)
    attempt.setblocking(False)
    if (code := attempt.connect_ex(target)) not in (0, errno.EINPROGRESS):
        attempt.close()
        raise OSError(code, os.strerror(code))
    return attempt
