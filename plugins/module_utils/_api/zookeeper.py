"""Waiting for what a ZooKeeper cluster does after it has answered."""

from __future__ import annotations

import time

from .._client.cluster import Cluster
from .quorum import DESCRIBE_QUORUM

_SECONDS = 1


def pause_for_zookeeper(cluster: Cluster) -> None:
    """Its brokers show a config before their logs use it, and drop a deleted topic before its configs.

    No request tells when they are done.
    """
    if not cluster.supports(DESCRIBE_QUORUM):
        time.sleep(_SECONDS)
