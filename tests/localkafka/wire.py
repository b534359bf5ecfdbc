"""Two questions put to one particular broker, which client libraries would route as they please."""

from __future__ import annotations

import io
import socket
import struct
from dataclasses import dataclass

METADATA, DESCRIBE_ACLS = 3, 29


class _Reply(io.BytesIO):
    def number(self, size: int = 4) -> int:
        return int.from_bytes(self.read(size), "big", signed=True)

    def text(self) -> str:
        return self.read(max(self.number(2), 0)).decode()

    def numbers(self) -> list[int]:
        return [self.number() for _ in range(self.number())]


def _text(value: str) -> bytes:
    return struct.pack(">h", len(value.encode())) + value.encode()


def connect(address: tuple[str, int]) -> socket.socket:
    return socket.create_connection(address, timeout=20)


def _ask(address: tuple[str, int], api: int, version: int, body: bytes) -> _Reply:
    request = struct.pack(">hhi", api, version, 0) + _text("localkafka") + body
    with connect(address) as connection, connection.makefile("rb") as stream:
        connection.sendall(struct.pack(">i", len(request)) + request)
        size = stream.read(4)
        if not size:
            raise ConnectionError(f"{address} hung up")
        reply = _Reply(stream.read(int.from_bytes(size, "big")))
    reply.seek(8)  # Past the correlation id and the throttle time.
    return reply


@dataclass
class Metadata:
    cluster_id: str
    brokers: list[int]
    leaders: dict[str, dict[int, int]]
    """The leader of each partition, for the topics that exist."""


def metadata(address: tuple[str, int], topics: tuple[str, ...] = ()) -> Metadata:
    """What this broker knows. Creates no topic."""
    reply = _ask(address, METADATA, 4, struct.pack(">i", len(topics)) + b"".join(map(_text, topics)) + b"\0")
    brokers = [(reply.number(), reply.text(), reply.number(), reply.text())[0] for _ in range(reply.number())]
    cluster_id, _controller = reply.text(), reply.number()
    leaders = {}
    for _ in range(reply.number()):
        error, name, _internal = reply.number(2), reply.text(), reply.number(1)
        partitions = [
            (reply.number(2), reply.number(), reply.number(), reply.numbers(), reply.numbers())[1:3]
            for _ in range(reply.number())
        ]
        if not error:
            leaders[name] = dict(partitions)
    return Metadata(cluster_id, brokers, leaders)


def has_acl(
    address: tuple[str, int], resource_type: int, name: str, pattern_type: int, principal: str, host: str,
    operation: int, permission: int,
) -> bool:  # fmt: skip
    """Whether this broker's authorizer holds the binding."""
    body = bytes([resource_type]) + _text(name) + bytes([pattern_type]) + _text(principal) + _text(host)
    reply = _ask(address, DESCRIBE_ACLS, 1, body + bytes([operation, permission]))
    error, message = reply.number(2), reply.text()
    if error:
        raise RuntimeError(f"DescribeAcls failed with error {error}: {message}")
    return reply.number() > 0
