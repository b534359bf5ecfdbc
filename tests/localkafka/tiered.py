"""A Kafka with tiered storage, through the folder-backed plug-in of Kafka's own tests."""

from __future__ import annotations

import shutil
from pathlib import Path

from .cluster import Cluster
from .downloads import cached, kafka_jars, version_tuple
from .settings import NEWEST

TIERED_TOPIC = {"remote.storage.enable": True, "segment.bytes": 1 << 20, "local.retention.bytes": 1}


def _plug_in_jars(version: str) -> Path:
    classifier = "test-fixtures" if version_tuple(version) >= (4, 4) else "test"

    def fill(folder: Path) -> None:
        from jgo.maven import MavenContext

        maven = MavenContext(repo_cache=folder / "repository", timeout=60)
        for name in ("kafka-storage", "kafka-clients"):
            shutil.copy(
                maven.project("org.apache.kafka", name).at_version(version).artifact(classifier).resolve(), folder
            )

    return cached(f"tiered-storage-{version}", f"Kafka {version}'s tiered storage plug-in", fill)


def tiered_cluster(remote_folder: Path, version: str = NEWEST) -> Cluster:
    properties = {
        "remote.log.storage.system.enable": True,
        "remote.log.storage.manager.class.name": "org.apache.kafka.server.log.remote.storage.LocalTieredStorage",
        "remote.log.metadata.manager.listener.name": "PLAINTEXT",
        "remote.log.manager.task.interval.ms": 500,
        "rsm.config.dir": remote_folder,
        "rlmm.config.remote.log.metadata.topic.replication.factor": 1,
        "rlmm.config.remote.log.metadata.topic.min.isr": 1,
        "rlmm.config.remote.log.metadata.topic.num.partitions": 1,
    }
    return Cluster(
        version, properties=properties, jvm_args=["-cp", f"{kafka_jars(version)}/*:{_plug_in_jars(version)}/*"]
    )
