"""OAUTHBEARER: one token for all connections, replaced before it expires."""

from __future__ import annotations

import base64
import json
import threading
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from .._errors import ClusterError
from .._runtime.backoff import Backoff
from .sasl import Exchange, Login

_SHARE_OF_LIFE_USED = 0.6
_LIFE_IF_UNKNOWN = 60.0
_LEAST_LIFE_LEFT = 2.0


class TokenOutage(ClusterError):
    """No token now, but there may be one soon."""


class Token(NamedTuple):
    value: str
    seconds: float | None = None
    """How long its issuer says that it lasts."""


class Bearer(Login):
    mechanism = "OAUTHBEARER"

    def __init__(
        self, fetch: Callable[[], Token], who: str, advice: str, timeout: float, extensions: Mapping[str, str]
    ) -> None:
        self.who, self.advice, self.extensions = who, advice, extensions
        self.tokens: list[str] = []
        self._fetch, self._timeout = fetch, timeout
        self._lock = threading.Lock()
        self._refresh_at = self._expires_at = 0.0

    def token(self) -> tuple[str, float]:
        """A token that is still good, and when it expires in epoch seconds."""
        with self._lock:
            if time.time() >= self._refresh_at:
                self._refresh()
            return self.tokens[-1], self._expires_at

    def exchange(self, host: str) -> Exchange:
        pairs = {"auth": f"Bearer {self.token()[0]}", **self.extensions}
        complaint = yield ("n,,\1" + "".join(f"{key}={value}\1" for key, value in pairs.items()) + "\1").encode()
        if complaint:
            # The broker fails the login, with its reason, once we have acknowledged.
            yield b"\1"
            raise ClusterError(f"{host} did not accept the token of {self.who}. {self.advice}")

    def _refresh(self) -> None:
        """An outage fails a task that has not started, but one under way holds out for `timeout`."""
        outage = TokenOutage("")
        for _attempt in Backoff(self._timeout if self.tokens else 0):
            started = time.time()
            try:
                token = self._fetch()
            except TokenOutage as error:
                outage = error
                if time.time() + _LEAST_LIFE_LEFT < self._expires_at:
                    self._refresh_at = (time.time() + self._expires_at - _LEAST_LIFE_LEFT) / 2
                    return
                continue
            lives = (token.seconds, _expiry_claim(token.value) - started)
            life = min((each for each in lives if each and each > 0), default=_LIFE_IF_UNKNOWN)
            self._refresh_at, self._expires_at = started + life * _SHARE_OF_LIFE_USED, started + life
            self.tokens.append(token.value)
            return
        raise outage


def _expiry_claim(token: str) -> float:
    """When a JWT expires; 0 for any other token."""
    try:
        return float(json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["exp"])
    except (ValueError, LookupError, TypeError):
        return 0.0
