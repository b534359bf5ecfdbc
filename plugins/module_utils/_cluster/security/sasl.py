"""Logging in to a broker."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from ..._model.errors import ClusterError
from ..protocol import Api, Fields


class Plain(NamedTuple):
    username: str
    password: str

    def log_in(self, call: Callable[[Api, Fields], Any]) -> None:
        reply = call(Api("SaslHandshake", 1, 1), {"mechanism": "PLAIN"})
        if not reply.error_code:
            reply = call(Api("SaslAuthenticate", 0, 2), {"auth_bytes": f"\0{self.username}\0{self.password}".encode()})
        if reply.error_code:
            raise ClusterError(f"The broker refused the login of {self.username}")
