"""What a cluster is made of, and the broker properties that follow from it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .downloads import version_tuple
from .ports import LOOPBACK

NEWEST = "4.4.0"
RELEASES = {"4.4": NEWEST, "3.9": "3.9.1", "3.6": "3.6.2", "2.8": "2.8.2"}

SMALL = {
    "num.network.threads": 2,
    "num.io.threads": 4,
    "background.threads": 2,
    "log.index.size.max.bytes": 262144,
    "log.cleaner.dedupe.buffer.size": 8388608,
}
PROMPT = {
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 6000,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "group.consumer.min.heartbeat.interval.ms": 200,
    "group.consumer.heartbeat.interval.ms": 500,
    "group.share.min.heartbeat.interval.ms": 200,
    "group.share.heartbeat.interval.ms": 500,
    "log.retention.check.interval.ms": 500,
    "log.initial.task.delay.ms": 100,
    "log.cleaner.backoff.ms": 500,
    "log.segment.delete.delay.ms": 500,
}


@dataclass(frozen=True)
class Listener:
    """A further listener on every broker. With `proxied`, it advertises another port, for a proxy to take."""

    name: str
    protocol: str = "PLAINTEXT"
    host: str = LOOPBACK
    advertised_host: str | None = None
    advertised_port: int | None = None
    proxied: bool = False


@dataclass(frozen=True)
class Settings:
    version: str = NEWEST
    nodes: int = 1
    properties: Mapping[str, object] = field(default_factory=dict)
    """Broker properties; None removes one of the defaults."""
    node_properties: Mapping[int, Mapping[str, object]] = field(default_factory=dict)
    listeners: Sequence[Listener] = ()
    racks: Sequence[str] = ()
    log_dirs: int = 1
    authorizer: bool = False
    dynamic_quorum: bool = False
    format_args: Sequence[str] = ()
    jvm_args: Sequence[str] = ()
    full_speed: bool = False
    log_level: str = "warn"
    data_parent: str | None = None

    @property
    def release(self) -> str:
        return RELEASES.get(self.version, self.version)

    @property
    def zookeeper(self) -> bool:
        return version_tuple(self.release) < (3, 7)

    def common_properties(self) -> dict[str, object]:
        replicas = min(self.nodes, 3)
        properties: dict[str, object] = {
            **({} if self.full_speed else SMALL),
            **PROMPT,
            "auto.create.topics.enable": True,
            "inter.broker.listener.name": "PLAINTEXT",
            "offsets.topic.num.partitions": replicas,
            "offsets.topic.replication.factor": replicas,
        }
        for topic in ("transaction.state.log", "share.coordinator.state.topic"):
            properties[f"{topic}.num.partitions"] = properties[f"{topic}.replication.factor"] = replicas
            properties[f"{topic}.min.isr"] = 1
        if self.authorizer:
            properties["super.users"] = "User:ANONYMOUS;User:admin"
            properties["authorizer.class.name"] = (
                "kafka.security.authorizer.AclAuthorizer"
                if self.zookeeper
                else "org.apache.kafka.metadata.authorizer.StandardAuthorizer"
            )
        return properties


def host_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def properties_text(properties: Mapping[str, object]) -> str:
    def text(value: object) -> str:
        if isinstance(value, bool):
            return str(value).lower()
        return str(value).replace("\\", "\\\\").replace("\n", "\\n")

    return "".join(f"{key}={text(value)}\n" for key, value in properties.items() if value is not None)
