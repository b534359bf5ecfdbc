"""How to reach the cluster: the task's options, then the environment."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from .._model.errors import InputError
from .._model.names import texts, topic_names
from .._model.selection import globs

if TYPE_CHECKING:
    from .security.sasl import Plain

DEFAULT_JOURNAL_TOPIC = "_failsafe.kafka"
DEFAULT_TIMEOUT = 30.0
_DEFAULT_PORT = 9092


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Settings(NamedTuple):
    bootstrap_servers: tuple[Address, ...]
    cluster_id: str | None = None
    protected_topics: tuple[str, ...] = ()
    journal_topic: str = DEFAULT_JOURNAL_TOPIC
    timeout: float = DEFAULT_TIMEOUT
    client_id: str = "failsafe.kafka"
    login: Plain | None = None

    @property
    def secrets(self) -> tuple[str, ...]:
        """Every secret, wherever it came from, for scrubbing messages."""
        return (self.login.password,) if self.login else ()


def resolve_settings(params: Mapping[str, Any], environ: Mapping[str, str], warn: Callable[[str], None]) -> Settings:
    def given(option: str) -> Any:
        value = params.get(option)
        return value if value is not None else environ.get(f"KAFKA_{option.upper()}") or None

    servers = _split(given("bootstrap_servers"), "bootstrap_servers")
    if not servers:
        raise InputError("No broker is named. Set bootstrap_servers, or KAFKA_BOOTSTRAP_SERVERS in the environment")
    cluster_ids = texts(params.get("cluster_id"), "cluster_id") + texts(environ.get("KAFKA_CLUSTER_ID") or None, "")
    if len(set(cluster_ids)) > 1:
        raise InputError(f"cluster_id is {cluster_ids[0]} but KAFKA_CLUSTER_ID is {cluster_ids[-1]}. Remove one")
    protected = _split(params.get("protected_topics"), "protected_topics")
    protected += _split(environ.get("KAFKA_PROTECTED_TOPICS") or None, "KAFKA_PROTECTED_TOPICS")
    login = None
    protocol = (given("security_protocol") or "PLAINTEXT").upper()
    if protocol == "SASL_PLAINTEXT" and (given("sasl_mechanism") or "PLAIN").upper() == "PLAIN":
        from .security.sasl import Plain

        login = Plain(given("sasl_username"), given("sasl_password"))
    elif protocol != "PLAINTEXT" or given("client_properties"):
        raise InputError("Only PLAINTEXT, and SASL_PLAINTEXT with PLAIN, are supported")
    return Settings(
        login=login,
        bootstrap_servers=tuple(_address(server) for server in servers),
        cluster_id=next(iter(cluster_ids), None),
        protected_topics=globs(protected, "protected_topics"),
        journal_topic=topic_names(given("journal_topic") or DEFAULT_JOURNAL_TOPIC, "journal_topic")[0],
        timeout=float(given("timeout") or DEFAULT_TIMEOUT),
    )


def _split(value: object, option: str) -> list[str]:
    return [item for entry in texts(value, option) for item in re.split(r"[,\s]+", entry) if item]


def _address(server: str) -> Address:
    found = re.fullmatch(r"(?:\w+://)?(?:\[([^\]]+)\]|([^:/]+))(?::(\d{1,5}))?", server)
    if not found:
        raise InputError(f"bootstrap_servers: {server!r} is not host:port")
    return Address(found[1] or found[2], int(found[3] or _DEFAULT_PORT))
