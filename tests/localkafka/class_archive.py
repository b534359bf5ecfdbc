"""A class-data archive halves the CPU that a broker or tool needs to start. Making one pays from the fifth start."""

from __future__ import annotations

import subprocess
from pathlib import Path

from .cluster import Cluster
from .downloads import cached
from .jvm import class_archive, java


def make_class_archive(version: str) -> None:
    archive = class_archive(version)

    def fill(folder: Path) -> None:
        classes, draft = folder / "classes.txt", folder / "draft.jsa"
        with Cluster(version, authorizer=True, jvm_args=[f"-XX:DumpLoadedClassList={classes}"]) as cluster:
            cluster.stop()
        dump = ["-Xshare:dump", f"-XX:SharedClassListFile={classes}", f"-XX:SharedArchiveFile={draft}"]
        subprocess.run([*java(version), *dump], check=True, capture_output=True)
        draft.rename(archive)

    cached(archive.parent.name, f"a class archive of Kafka {version}", fill)
