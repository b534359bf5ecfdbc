"""A loopback TCP proxy that understands Kafka's framing just enough to spoil chosen requests."""

from __future__ import annotations

import contextlib
import socket
import struct
import threading
import time
from collections import Counter

from tests.localkafka.ports import LOOPBACK, free_port

PRODUCE, FETCH, API_VERSIONS, SASL_AUTHENTICATE = 0, 1, 18, 36
_UNSUPPORTED_VERSION, _SASL_AUTHENTICATION_FAILED = 35, 58


class Proxy:
    """Forwards `port` to `target_port`. `delay` holds each reply back; `requests` counts requests by API key.

    `versions` narrows what the broker offers: by API key, the lowest and highest version, or None to hide the API.
    The next `logins_to_refuse` logins fail as they do over Amazon MSK's limit.
    """

    def __init__(self, target_port, port=None):
        self.port = port or free_port()
        self.address = f"{LOOPBACK}:{self.port}"
        self.connection = {"bootstrap_servers": self.address}
        self.client_config = {"bootstrap.servers": self.address}
        self.delay, self.requests, self.faults_fired = 0.0, Counter(), 0
        self.versions, self.logins_to_refuse = {}, 0
        self._target, self._faults, self._sockets, self._lock = (LOOPBACK, target_port), {}, set(), threading.Lock()
        self._listener = socket.create_server((LOOPBACK, self.port))
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def drop_request(self, api_key, nth=1):
        """Hang up instead of passing on the nth such request from now."""
        self._plan("drop", api_key, nth)

    def cut_reply(self, api_key, nth=1):
        """Let the broker act, pass on half of its reply, and hang up."""
        self._plan("cut", api_key, nth)

    def swallow_reply(self, api_key, nth=1):
        """Let the broker act, and then stay silent on that connection."""
        self._plan("swallow", api_key, nth)

    def drop_connections(self):
        _hang_up(*self._sockets.copy())

    def close(self):
        _hang_up(self._listener)
        self._listener.close()
        self.drop_connections()

    def _plan(self, fault, api_key, nth):
        with self._lock:
            self._faults[api_key, self.requests[api_key] + nth] = fault

    def _fault_for(self, request):
        api_key = int.from_bytes(request[4:6], "big")
        with self._lock:
            self.requests[api_key] += 1
            fault = self._faults.pop((api_key, self.requests[api_key]), None)
            self.faults_fired += fault is not None
        return fault

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self._listener.accept()[0]], daemon=True).start()

    def _serve(self, client):
        with contextlib.suppress(OSError), client, socket.create_connection(self._target) as broker:
            for end in (client, broker):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._sockets.add(end)
            doomed = {}
            threading.Thread(target=self._pass_replies, args=[broker, client, doomed], daemon=True).start()
            for request in _frames(client):
                fault = self._fault_for(request)
                if fault == "drop":
                    break
                api_key, version = struct.unpack_from(">hh", request, 4)
                if own_reply := self._own_reply(api_key, version):
                    client.sendall(_framed(request[8:12] + own_reply))
                    continue
                if not self._offers(api_key, version):
                    break
                doomed[request[8:12]] = (fault, api_key, version)  # By correlation id.
                broker.sendall(request)
            _hang_up(client, broker)
            self._sockets -= {client, broker}

    def _offers(self, api_key, version):
        lowest, highest = self.versions.get(api_key, (version, version)) or (0, -1)
        return lowest <= version <= highest

    def _own_reply(self, api_key, version):
        if api_key == API_VERSIONS and not self._offers(api_key, version):
            return struct.pack(">hihhh", _UNSUPPORTED_VERSION, 1, api_key, *self.versions[api_key])
        with self._lock:
            if api_key != SASL_AUTHENTICATE or version != 2 or not self.logins_to_refuse:
                return None
            self.logins_to_refuse -= 1
        message = b"[0b7c]: Too many connects"
        return struct.pack(
            f">bhb{len(message)}sbqb", 0, _SASL_AUTHENTICATION_FAILED, len(message) + 1, message, 1, 0, 0
        )

    def _narrowed(self, reply, version):
        """From version 3 the count is a varint, which fits one byte, and each entry ends with empty tags."""
        flexible = version >= 3 and not int.from_bytes(reply[8:10])
        start, size = (11, 7) if flexible else (14, 6)
        count = int.from_bytes(reply[10:start]) - flexible
        entries = []
        for position in range(start, start + count * size, size):
            api_key, lowest, highest = struct.unpack_from(">hhh", reply, position)
            if offered := self.versions.get(api_key, (lowest, highest)):
                entry = struct.pack(">hhh", api_key, max(lowest, offered[0]), min(highest, offered[1]))
                entries.append(entry.ljust(size, b"\0"))
        counted = (len(entries) + flexible).to_bytes(start - 10)
        return _framed(reply[4:10] + counted + b"".join(entries) + reply[start + count * size :])

    def _pass_replies(self, broker, client, doomed):
        silent = False
        with contextlib.suppress(OSError):
            for frame in _frames(broker):
                fault, api_key, version = doomed.pop(frame[4:8], (None, None, None))
                reply = self._narrowed(frame, version) if api_key == API_VERSIONS and self.versions else frame
                time.sleep(self.delay)
                if fault == "cut":
                    client.sendall(reply[: len(reply) // 2])
                    break
                silent = silent or fault == "swallow"
                if not silent:
                    client.sendall(reply)
        _hang_up(client, broker)


def _framed(body):
    return len(body).to_bytes(4) + body


def _frames(source):
    with contextlib.suppress(OSError), source.makefile("rb") as stream:
        while len(size := stream.read(4)) == 4:
            yield size + stream.read(int.from_bytes(size, "big"))


def _hang_up(*sockets):
    for each in sockets:
        with contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
