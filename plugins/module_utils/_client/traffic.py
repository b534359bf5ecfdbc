"""What all of a task's connections share: the count of requests, and the fence around those that write."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from .._protocol.messages import Api


class Traffic:
    def __init__(self) -> None:
        self.requests: Counter[str] = Counter()
        self.writes = 0
        self.fence: Callable[[], AbstractContextManager[None]] = nullcontext
        """A lease puts its own here, so that nothing is written once the lease may have lapsed."""
        self._lock = threading.Lock()

    def sending(self, api: Api) -> AbstractContextManager[None]:
        """Wrap the moment when a request's bytes go to the socket."""
        with self._lock:
            self.requests[api.name] += 1
            self.writes += api.writes
        return self.fence() if api.writes else nullcontext()
