"""The Java classes behind Kafka's shell scripts."""

from __future__ import annotations

import functools
import zipfile

from .downloads import kafka_jars

# Without their packages, since most have moved from `kafka.admin` to `org.apache.kafka.tools` over the releases.
CLASSES = {
    "kafka-acls": "AclCommand",
    "kafka-cluster": "ClusterTool",
    "kafka-configs": "ConfigCommand",
    "kafka-console-consumer": "ConsoleConsumer",
    "kafka-console-producer": "ConsoleProducer",
    "kafka-console-share-consumer": "ConsoleShareConsumer",
    "kafka-consumer-groups": "ConsumerGroupCommand",
    "kafka-consumer-perf-test": "ConsumerPerformance",
    "kafka-delegation-tokens": "DelegationTokenCommand",
    "kafka-delete-records": "DeleteRecordsCommand",
    "kafka-dump-log": "DumpLogSegments",
    "kafka-features": "FeatureCommand",
    "kafka-get-offsets": "GetOffsetShell",
    "kafka-groups": "GroupsCommand",
    "kafka-leader-election": "LeaderElectionCommand",
    "kafka-log-dirs": "LogDirsCommand",
    "kafka-metadata-quorum": "MetadataQuorumCommand",
    "kafka-producer-perf-test": "ProducerPerformance",
    "kafka-reassign-partitions": "ReassignPartitionsCommand",
    "kafka-share-groups": "ShareGroupCommand",
    "kafka-storage": "StorageTool",
    "kafka-streams-groups": "StreamsGroupCommand",
    "kafka-topics": "TopicCommand",
    "kafka-transactions": "TransactionsCommand",
}


@functools.cache
def tool_class(name: str, version: str) -> str:
    """The main class of a script such as `kafka-topics`. A class name stands for itself."""
    if "." in name:
        return name
    jars = kafka_jars(version)
    for jar in (f"kafka-tools-{version}.jar", f"kafka_2.13-{version}.jar"):
        with zipfile.ZipFile(jars / jar) as archive:
            for entry in archive.namelist():
                if entry.endswith(f"/{CLASSES[name]}.class"):
                    return entry.removesuffix(".class").replace("/", ".")
    raise LookupError(f"Kafka {version} has no {name}")
