"""One blocking connection to one broker, used by one thread at a time."""

from __future__ import annotations

import math
import random
import select
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

from .._errors import ClusterError
from .._protocol import codes
from .._protocol.address import Address
from .._protocol.failures import LoginRefused, LoginThrottled, NotKafka, Unreachable, Unsupported
from .._protocol.messages import API_VERSIONS, Api, Fields, decode_reply, encode_request
from .._runtime.backoff import Backoff
from .debug_log import log, log_reply
from .diagnosis import failed_greeting, missing_login
from .dialing import dial
from .settings import Settings
from .traffic import Traffic

__all__ = ["API_VERSIONS", "Connection", "Unreachable", "Unsupported"]

_LARGEST_REPLY = 1 << 30
_LARGEST_GREETING = 1 << 16
_MOST_SECONDS_TO_CONNECT = 10.0
# Brokers are told `timeout` too, and their own answer says more than our giving up would.
_GRACE_SECONDS = 2.0
# A request that reaches the broker after the session's end costs the connection.
_FRACTION_OF_SESSION_USED = 0.7
# Brokers refuse a second renewal within one second.
_SECONDS_BETWEEN_RENEWALS = 1.05
# How Amazon MSK words its limit on logins a second. The error code is that of a wrong password.
_LOGIN_RATE_LIMIT = "too many connects"


class Connection:
    def __init__(self, address: Address, settings: Settings, traffic: Traffic) -> None:
        """Connect and log in. Raises Unreachable where trying again could help, and ClusterError where not."""
        self.address = address
        self._settings = settings
        self._traffic = traffic
        self._correlation_id = 0
        self._throttled_until = self._no_renewal_before = 0.0
        self._renew_at = math.inf
        self._last_api = ""
        failure = ""
        for attempt in Backoff(settings.timeout):
            if attempt:
                # Threads and forks that were refused together must not come back together.
                time.sleep(random.uniform(0.1, 1))
            try:
                self._open()
                return
            except LoginThrottled as error:
                failure = str(error)
                log.debug("Login to %s: retry %d after its rate limit", address, attempt + 1)
            except Unreachable as error:
                log.debug("%s", error)
                raise
        raise LoginThrottled(
            f"{failure}, and did so for {settings.timeout:g} s. Raise timeout, or run fewer tasks at once"
        )

    def _open(self) -> None:
        # Nearly every broker answers version 0, and one that does not says which it knows.
        self.versions = {API_VERSIONS.key: (0, 0)}
        self._socket = dial(self.address, min(self._settings.timeout, _MOST_SECONDS_TO_CONNECT))
        try:
            self._greet()
            self._socket.settimeout(self._settings.timeout + _GRACE_SECONDS)
            self._log_in()
        except BaseException:
            self.close()
            raise

    def version_of(self, api: Api) -> int | None:
        """The version that would be sent; None if the broker has none that we speak."""
        oldest, newest = self.versions.get(api.key, (0, -1))
        version = min(newest, api.newest)
        return version if version >= max(oldest, api.oldest) else None

    def require(self, api: Api) -> int:
        """The version that would be sent. Fails, naming the nearest thing that works, if there is none."""
        if (version := self.version_of(api)) is not None:
            return version
        offered = self.versions.get(api.key)
        needs = f"That needs Kafka {api.since} or later, and a service that does not hide it" if api.since else ""
        versions = f" (version {api.oldest} or later)"
        if offered:
            versions = f" in versions {api.oldest} to {api.newest}, only in {offered[0]} to {offered[1]}"
        problem = f"The broker at {self.address} does not offer {api.name}{versions}"
        raise Unsupported(". ".join(filter(None, (problem, needs, api.instead))))

    def call(self, api: Api, fields: Fields, meanwhile: Callable[[], None] | None = None) -> Any:
        """`meanwhile` runs while the broker works on the request."""
        try:
            return self._exchange(api, fields, meanwhile=meanwhile)
        except OSError as error:
            refusal = self._missing_login() if api.name == "Metadata" and isinstance(error, ConnectionError) else None
            cause = error.strerror or error
            raise refusal or Unreachable(f"No answer to {api.name} from {self.address}: {cause}") from error

    @property
    def usable(self) -> bool:
        """Whether an idle connection is still open: the only thing a broker sends unasked is its goodbye."""
        if self._socket.fileno() < 0:
            return False
        poller = select.poll()
        poller.register(self._socket, select.POLLIN)
        return not poller.poll(0)

    @property
    def throttled_api(self) -> str | None:
        """The request for whose quota the broker is ignoring this connection just now."""
        return self._last_api if time.monotonic() < self._throttled_until else None

    def close(self) -> None:
        self._socket.close()

    def _greet(self) -> None:
        shook_hands = False
        try:
            if self._settings.tls:
                self._socket = self._settings.tls.wrap(self._socket, self.address)
                shook_hands = True
            if self._learn_versions() == codes.UNSUPPORTED_VERSION:
                self._learn_versions()
        except OSError as error:
            # Once a broker has served this task, the settings are right and the trouble will pass.
            doubtful = not shook_hands and not self._traffic.requests["Metadata"]
            raise failed_greeting(error, self.address, self._settings, probe=doubtful) from error

    def _learn_versions(self) -> int:
        reply = self._exchange(API_VERSIONS, {}, _LARGEST_GREETING)
        self.versions = {entry.api_key: (entry.min_version, entry.max_version) for entry in reply.api_keys}
        return int(reply.error_code)

    def _log_in(self) -> None:
        if self._settings.login:
            started, self._renew_at = time.monotonic(), math.inf
            try:
                lifetime = self._settings.login.log_in(self.call, self.address)
            except LoginRefused as error:
                if _LOGIN_RATE_LIMIT in str(error).lower():
                    raise LoginThrottled(f"The broker at {self.address} limits the rate of logins") from None
                raise
            self._renew_at = started + (lifetime or math.inf) * _FRACTION_OF_SESSION_USED

    def _renew_session(self) -> None:
        """Log in again on the same socket, which a broker allows even after the session's end."""
        time.sleep(max(self._no_renewal_before - time.monotonic(), 0))
        self._log_in()
        self._no_renewal_before = time.monotonic() + _SECONDS_BETWEEN_RENEWALS

    def _missing_login(self) -> ClusterError | None:
        if self._settings.login or self._traffic.requests["Metadata"] > 1:
            return None

        with suppress(ClusterError), closing(Connection(self.address, self._settings, Traffic())) as other:
            return missing_login(other.call, self.address, self._settings)
        return None

    def _exchange(
        self, api: Api, fields: Fields, largest: int = _LARGEST_REPLY, meanwhile: Callable[[], None] | None = None
    ) -> Any:
        version = self.require(api)
        self._correlation_id = correlation_id = self._correlation_id + 1
        request = encode_request(api, version, fields, correlation_id, self._settings.client_id)
        if (throttled := self._throttled_until - time.monotonic()) > 0:
            time.sleep(throttled)
        label, started = f"{api.name} v{version} to {self.address}", time.monotonic()
        try:
            if time.monotonic() >= self._renew_at:
                self._renew_session()
            with self._traffic.sending(api):
                self._send(request)
            if meanwhile:
                meanwhile()
            frame = self._receive_frame(largest)
            if int.from_bytes(frame[:4]) != correlation_id:
                raise NotKafka(bytes(frame[:4]))
            reply = decode_reply(api, version, frame)[1]
        except BaseException as error:
            # Half an exchange is left on the socket, so it can serve no other.
            self.close()
            log.debug("%s: no reply (%s)", label, type(error).__name__)
            raise
        log_reply(label, time.monotonic() - started, reply)
        self._last_api = api.name
        self._throttled_until = time.monotonic() + getattr(reply, "throttle_time_ms", 0) / 1000
        return reply

    def _send(self, request: bytes) -> None:
        try:
            self._socket.sendall(request)
        except OSError as error:
            if self._settings.tls and not isinstance(error, TimeoutError):
                # In TLS 1.3 the broker rejects a client certificate after our handshake. Its alert is still to be read.
                self._socket.recv(1)
            raise

    def _receive_frame(self, largest: int) -> memoryview:
        start = self._receive(4)
        size = int.from_bytes(start)
        if not 4 <= size <= largest:
            raise NotKafka(bytes(start))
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
