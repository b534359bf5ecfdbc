"""A loopback proxy that adds round-trip delay as a long cable does: bytes are late, but never wait for one another."""

from __future__ import annotations

import socket
import time
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from threading import Thread

from tests.localkafka.ports import LOOPBACK

_CHUNK = 1 << 20


@contextmanager
def delay_line(port, target_port, seconds):
    with socket.create_server((LOOPBACK, port)) as listener:
        _spawn(_accept, listener, target_port, seconds)
        try:
            yield
        finally:
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)


def _spawn(work, *args):
    Thread(target=work, args=args, daemon=True).start()


def _accept(listener, target_port, seconds):
    with suppress(OSError):
        while True:
            client, broker = listener.accept()[0], socket.create_connection((LOOPBACK, target_port))
            for source, sink in ((client, broker), (broker, client)):
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                under_way = SimpleQueue()
                _spawn(_receive, source, under_way, seconds / 2)
                _spawn(_deliver, under_way, sink)


def _receive(source, under_way, seconds):
    with suppress(OSError):
        while chunk := source.recv(_CHUNK):
            under_way.put((time.monotonic() + seconds, chunk))
    under_way.put(None)


def _deliver(under_way, sink):
    with suppress(OSError):
        for due, chunk in iter(under_way.get, None):
            if (early := due - time.monotonic()) > 0:
                time.sleep(early)
            sink.sendall(chunk)
        sink.shutdown(socket.SHUT_WR)
