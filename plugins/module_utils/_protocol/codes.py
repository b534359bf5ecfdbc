"""Kafka's error codes: the ones that we act on, and words for the rest."""

from __future__ import annotations

from typing import Generic, NamedTuple, TypeVar

from .messages import kafka_python

UNKNOWN_SERVER_ERROR = -1
OFFSET_OUT_OF_RANGE = 1
UNKNOWN_TOPIC = 3
LEADER_NOT_AVAILABLE = 5
NOT_LEADER = 6
REQUEST_TIMED_OUT = 7
NETWORK_EXCEPTION = 13
INVALID_TOPIC = 17
UNKNOWN_MEMBER_ID = 25
INVALID_SESSION_TIMEOUT = 26
REBALANCE_IN_PROGRESS = 27
TOPIC_AUTHORIZATION_FAILED = 29
GROUP_AUTHORIZATION_FAILED = 30
CLUSTER_AUTHORIZATION_FAILED = 31
UNSUPPORTED_VERSION = 35
TOPIC_ALREADY_EXISTS = 36
INVALID_PARTITIONS = 37
INVALID_REPLICATION_FACTOR = 38
INVALID_CONFIG = 40
NOT_CONTROLLER = 41
INVALID_REQUEST = 42
POLICY_VIOLATION = 44
SECURITY_DISABLED = 54
TOPIC_DELETION_DISABLED = 73
MEMBER_ID_REQUIRED = 79
THROTTLING_QUOTA_EXCEEDED = 89
UNKNOWN_TOPIC_ID = 100

FORBIDDEN = frozenset({TOPIC_AUTHORIZATION_FAILED, GROUP_AUTHORIZATION_FAILED, CLUSTER_AUTHORIZATION_FAILED})
REFUSED_CONFIG = frozenset({INVALID_CONFIG, INVALID_REQUEST, POLICY_VIOLATION})
"""How clusters say that they do not take a topic's config."""
# Leaders, coordinators and controllers that move or load, replicas that catch up, and quotas.
PASSING = frozenset({5, 6, 7, 8, 9, 13, 14, 15, 16, 19, 20, 41, 56, 74, 75, 78, 88, 89})

Value = TypeVar("Value")


class ItemResult(NamedTuple, Generic[Value]):
    """What Kafka said about one item of a request."""

    code: int
    message: str | None = None
    value: Value | None = None

    @property
    def explanation(self) -> str:
        return explain(self.code, self.message)


def explain(code: int, message: str | None = None) -> str:
    """The broker's own words if it sent any, with the error's name to search for."""
    if code == NETWORK_EXCEPTION and message:
        return message
    error = kafka_python("errors").for_code(code)
    name = error.message if error.errno == code and error.message else f"error {code}"
    return f"{message.strip().rstrip('.')} ({name})" if message else str(name)


def missing_right(operation: str, resource_type: str, name: str = "") -> str:
    """The one wording for a right that the caller lacks."""
    resource = f"{resource_type} {name}" if name else f"the {resource_type}"
    return f"not authorized: the caller needs an ACL that allows {operation} on {resource}, and none that denies it"
