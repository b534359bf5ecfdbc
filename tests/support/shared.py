"""The clusters that tests share: what they are, where they live, and who may use them when."""

from __future__ import annotations

import contextlib
import fcntl
import os
from pathlib import Path

from filelock import FileLock

from tests.localkafka.cluster import Cluster
from tests.localkafka.processes import kept_folder
from tests.localkafka.settings import NEWEST, Listener, Settings

from .users import POOL, password_of

FOLDER_VARIABLE = "FAILSAFE_CLUSTERS_FOLDER"
VERSION = Settings(os.environ.get("FAILSAFE_KAFKA_VERSION") or NEWEST).release
KEEP = os.environ.get("FAILSAFE_KEEP_CLUSTERS") == "1"

_PLAIN_USERS = " ".join(f'user_{name}="{password_of(name)}"' for name in ["admin", *POOL])
_SCRAM = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
SASL_PROPERTIES = {
    "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
    "listener.name.sasl.plain.sasl.jaas.config": (
        f"org.apache.kafka.common.security.plain.PlainLoginModule required {_PLAIN_USERS};"
    ),
    "listener.name.sasl.scram-sha-256.sasl.jaas.config": _SCRAM,
    "listener.name.sasl.scram-sha-512.sasl.jaas.config": _SCRAM,
    "delegation.token.secret.key": "only-for-tests",
}
LISTENERS = (Listener("SASL", "SASL_PLAINTEXT"), Listener("PROXIED", proxied=True))

# In the order in which they are locked. The busiest comes last, so that nobody holds it while waiting for another.
CLUSTERS = {
    "three_brokers": {
        "nodes": 3,
        "racks": ("a", "b", "c"),
        "log_dirs": 2,
        "dynamic_quorum": True,
        "authorizer": True,
        "properties": {"auto.leader.rebalance.enable": False},
    },
    "bare_kafka": {"properties": {"delete.topic.enable": False}},
    "open_kafka": {"authorizer": True, "properties": {"allow.everyone.if.no.acl.found": True}},
    "kafka": {"authorizer": True},
}


def folder():
    path = kept_folder() if KEEP else Path(os.environ[FOLDER_VARIABLE])
    path.mkdir(exist_ok=True)
    return path


def start(name):
    """The cluster, with every broker running, whoever started it."""
    settings = {"listeners": LISTENERS, **CLUSTERS[name]}
    settings["properties"] = {**SASL_PROPERTIES, **settings.get("properties", {})}
    with FileLock(folder() / f"{name}-{VERSION}.start"):
        return Cluster(VERSION, folder=folder() / f"{name}-{VERSION}", **settings).start()


@contextlib.contextmanager
def locked(name, exclusive):
    """Hold a cluster, alone or with others. The gate keeps newcomers from starving one who waits to be alone."""
    stem = folder() / f"{name}-{VERSION}"
    with Path(f"{stem}.use").open("w") as use:
        with Path(f"{stem}.gate").open("w") as gate:
            fcntl.flock(gate, fcntl.LOCK_EX)
            fcntl.flock(use, fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH)
        yield
