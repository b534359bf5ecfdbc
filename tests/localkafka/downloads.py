"""Fetch Apache Kafka's jars from Maven Central and SeaweedFS from conda-forge, once."""

from __future__ import annotations

import asyncio
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "failsafe-kafka"

# Kafka's own logging back ends would compete with slf4j-simple, and swallow the log.
RIVAL_LOGGERS = ("slf4j-reload4j", "slf4j-log4j12", "log4j-slf4j", "logback-")


def version_tuple(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split("."))


def cached(name: str, label: str, fill: Callable[[Path], None]) -> Path:
    """The cache folder `name`, filled by the first caller while the others wait."""
    folder = CACHE / name
    done = folder / ".complete"
    if not done.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with FileLock(CACHE / f"{name}.lock"):
            if not done.exists():
                print(f"Downloading {label} to {folder} (first use only)", file=sys.stderr, flush=True)
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                fill(folder)
                done.touch()
    return folder


def kafka_jars(version: str) -> Path:
    """A folder with the jars of the broker and of Kafka's command-line tools."""

    def fill(folder: Path) -> None:
        import jgo

        artifacts = [f"org.apache.kafka:{name}:{version}" for name in ("kafka_2.13", "kafka-tools")]
        build = folder / "build"
        jgo.build("+".join([*artifacts, "org.slf4j:slf4j-simple:1.7.36"]), cache_dir=build)
        for jar in build.rglob("*.jar"):
            if not jar.name.startswith(RIVAL_LOGGERS):
                shutil.copyfile(jar, folder / jar.name)
        shutil.rmtree(build)

    return cached(f"kafka-{version}", f"Apache Kafka {version}", fill)


def seaweedfs() -> Path:
    """The `weed` program."""

    async def install(folder: Path) -> None:
        import rattler

        records = await rattler.solve(["conda-forge"], ["seaweedfs"], virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, folder, show_progress=False)

    return cached("seaweedfs", "SeaweedFS", lambda folder: asyncio.run(install(folder))) / "bin" / "weed"
