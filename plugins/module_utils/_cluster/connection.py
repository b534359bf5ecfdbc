"""One blocking connection to one broker, used by one thread at a time."""

from __future__ import annotations

import select
import socket
import struct
import time
from typing import Any

from .._model.errors import ClusterError
from .protocol import Api, Fields, decode_reply, encode_request
from .settings import Address, Settings
from .traffic import Traffic

API_VERSIONS = Api("ApiVersions", 0, 0)
_LARGEST_REPLY = 1 << 30
_MOST_SECONDS_TO_CONNECT = 10.0
# Brokers are told `timeout` too, and their own answer says more than our giving up would.
_GRACE_SECONDS = 2.0


class Unreachable(ClusterError):
    """The broker did not answer. A request that writes may or may not have been carried out."""


class Unsupported(ClusterError):
    """The broker lacks a request that the task needs."""


class Connection:
    def __init__(self, address: Address, settings: Settings, traffic: Traffic) -> None:
        """Connect and log in. Raises Unreachable where trying again could help, and ClusterError where not."""
        self.address = address
        self._settings = settings
        self._traffic = traffic
        self._correlation_id = 0
        self._throttled_until = 0.0
        self.versions = {API_VERSIONS.key: (0, 0)}
        try:
            self._socket = socket.create_connection(address, min(settings.timeout, _MOST_SECONDS_TO_CONNECT))
        except OSError as error:
            raise Unreachable(f"Cannot connect to {address}: {error.strerror or error}") from error
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        reply = self.call(API_VERSIONS, {})
        self.versions = {entry.api_key: (entry.min_version, entry.max_version) for entry in reply.api_keys}
        self._socket.settimeout(settings.timeout + _GRACE_SECONDS)
        if settings.login:
            settings.login.log_in(self.call)

    def version_of(self, api: Api) -> int | None:
        """The version that would be sent; None if the broker has none that we speak."""
        oldest, newest = self.versions.get(api.key, (0, -1))
        version = min(newest, api.newest)
        return version if version >= max(oldest, api.oldest) else None

    def call(self, api: Api, fields: Fields) -> Any:
        version = self.version_of(api)
        if version is None:
            raise Unsupported(
                f"The broker at {self.address} does not offer {api.name} (version {api.oldest} or later). "
                f"That needs Kafka {api.since} or later, and a service that does not hide it"
            )
        self._correlation_id += 1
        request = encode_request(api, version, fields, self._correlation_id, self._settings.client_id)
        time.sleep(max(self._throttled_until - time.monotonic(), 0))
        try:
            with self._traffic.sending(api):
                self._socket.sendall(request)
            correlation_id, reply = decode_reply(api, version, self._receive_frame())
            if correlation_id != self._correlation_id:
                raise ConnectionError("it answered another request")
        except BaseException as error:
            # Half an exchange is left on the socket, so it can serve no other.
            self.close()
            if isinstance(error, OSError):
                raise Unreachable(f"No answer to {api.name} from {self.address}: {error.strerror or error}") from error
            raise
        self._throttled_until = time.monotonic() + getattr(reply, "throttle_time_ms", 0) / 1000
        return reply

    @property
    def usable(self) -> bool:
        """Whether an idle connection is still open: the only thing a broker sends unasked is its goodbye."""
        if self._socket.fileno() < 0:
            return False
        poller = select.poll()
        poller.register(self._socket, select.POLLIN)
        return not poller.poll(0)

    def close(self) -> None:
        self._socket.close()

    def _receive_frame(self) -> memoryview:
        (size,) = struct.unpack(">i", self._receive(4))
        if not 4 <= size <= _LARGEST_REPLY:
            raise ConnectionError("its answer is not in Kafka's protocol")
        return self._receive(size)

    def _receive(self, size: int) -> memoryview:
        buffer = memoryview(bytearray(size))
        filled = 0
        while filled < size:
            received = self._socket.recv_into(buffer[filled:])
            if not received:
                raise ConnectionError("it closed the connection")
            filled += received
        return buffer
