"""The ways in which a connection fails."""

from __future__ import annotations

from .._errors import ClusterError


class Unreachable(ClusterError):
    """The broker did not answer. A request that writes may or may not have been carried out."""


class LoginThrottled(Unreachable):
    """The broker takes only so many logins a second. The credentials may well be right."""


class Unsupported(ClusterError):
    """The broker lacks a request that the task needs."""


class LoginRefused(ClusterError):
    """The credentials are wrong, so asking other brokers would only count towards a lock-out."""


class NotKafka(ConnectionError):
    """What came back is no Kafka frame."""

    def __init__(self, start: bytes) -> None:
        super().__init__("its answer is not in Kafka's protocol")
        self.start = start
