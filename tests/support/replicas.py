"""Where replicas are, as another client and the brokers' own disks tell."""

from __future__ import annotations

from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, ConfigSource, ResourceType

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


def broker_overrides(client, node):
    (future,) = client.admin.describe_configs([ConfigResource(ResourceType.BROKER, str(node))]).values()
    own = ConfigSource.DYNAMIC_BROKER_CONFIG.value
    return {key: entry.value for key, entry in future.result().items() if entry.source == own}


def rates_of(client, node):
    endings = ("throttled.rate", "io.max.bytes.per.second")
    return {key: value for key, value in broker_overrides(client, node).items() if key.endswith(endings)}


def set_on_broker(client, node, key, value):
    """None removes the override."""
    operation = AlterConfigOpType.SET if value else AlterConfigOpType.DELETE
    entries = [ConfigEntry(key, value, incremental_operation=operation)]
    resource = ConfigResource(ResourceType.BROKER, str(node), incremental_configs=entries)
    client.admin.incremental_alter_configs([resource])[resource].result()
    eventually(lambda: broker_overrides(client, node).get(key) == value)


def assignment(topic, replicas, log_dirs=None):
    return {"assignments": [{"topic": topic, "partition": 0, "replicas": replicas, "log_dirs": log_dirs}]}
