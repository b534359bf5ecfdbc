"""The failures that a user is meant to read: each names its cause and its fix."""

from __future__ import annotations

from collections.abc import Iterable

_MOST_LISTED = 10


class TaskError(Exception):
    """A failure shown as one message, with `details` added to the task's result."""

    def __init__(self, message: str, **details: object) -> None:
        super().__init__(message)
        self.details = details


class InputError(TaskError):
    """The task's options or files are wrong. Raised before anything changes."""


class ClusterError(TaskError):
    """Kafka refused, or did not answer."""


class TopicGoneError(ClusterError):
    """A topic that was listed a moment ago is unknown now."""


class StorageError(TaskError):
    """The backup storage refused, did not answer, or holds something damaged."""


class MissingLibraryError(TaskError):
    def __init__(self, distribution: str, needed_for: str) -> None:
        super().__init__(f"The Python library {distribution} is needed {needed_for}, and is missing")
        self.distribution = distribution


class Cancelled(BaseException):
    """The task was told to stop. Not an Exception, so that no retry loop swallows it."""


def listed(items: Iterable[object], separator: str = ", ") -> str:
    """Join items for a message, which stays readable when there are thousands."""
    texts = [str(item) for item in items]
    shown = separator.join(texts[:_MOST_LISTED])
    return shown if len(texts) <= _MOST_LISTED else f"{shown}{separator}and {len(texts) - _MOST_LISTED} more"


def raise_all(problems: Iterable[str], kind: type[TaskError] = InputError) -> None:
    """Report every problem at once, so that one run shows all that must be mended."""
    distinct = list(dict.fromkeys(problems))
    if len(distinct) == 1:
        raise kind(distinct[0])
    if distinct:
        raise kind(f"{len(distinct)} problems:\n- " + listed(distinct, "\n- "))
