"""Where replicas are, as another client and the brokers' own disks tell."""

from __future__ import annotations

from confluent_kafka.admin import ConfigResource, ConfigSource, ResourceType

from .waiting import eventually

# Under a throttle of 1 kB/s Kafka still lets about 1 MB through every 11 s, so this takes minutes to move.
BULK = [b"x" * 100_000] * 250
CRAWL = "1kB"


def replicas_of(client, topic):
    return [[node.id for node in partition.replicas] for partition in client.describe(topic).partitions]


def leaders_of(client, topic):
    return [partition.leader.id if partition.leader else None for partition in client.describe(topic).partitions]


def folders_of(cluster, node, topic):
    """The log dirs that hold partition 0."""
    return [str(log_dir) for log_dir in cluster.log_dirs(node) if (log_dir / f"{topic}-0").exists()]


def other_log_dir(cluster, node, topic):
    (used,) = eventually(lambda: folders_of(cluster, node, topic))
    return next(str(log_dir) for log_dir in cluster.log_dirs(node) if str(log_dir) != used)


def rates_of(client, node):
    """The throttle rates that a broker sets itself."""
    (future,) = client.admin.describe_configs([ConfigResource(ResourceType.BROKER, str(node))]).values()
    own = ConfigSource.DYNAMIC_BROKER_CONFIG.value
    return {
        key: entry.value
        for key, entry in future.result().items()
        if entry.source == own and key.endswith(("throttled.rate", "io.max.bytes.per.second"))
    }


def assignment(topic, replicas, log_dirs=None):
    return {"assignments": [{"topic": topic, "partition": 0, "replicas": replicas, "log_dirs": log_dirs}]}
