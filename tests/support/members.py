"""A live member of a group that is no consumer group, as Connect's workers and Schema Registry form."""

from __future__ import annotations

import contextlib

from ansible_collections.failsafe.kafka.plugins.module_utils._api.groups.removal import LEAVE_GROUP
from ansible_collections.failsafe.kafka.plugins.module_utils._journal.lease import JOIN_GROUP

from .groups import connect
from .waiting import eventually


@contextlib.contextmanager
def member_of(kafka, group, protocol_type):
    """On a cluster of one broker."""
    join = {"group_id": group, "session_timeout_ms": 120_000, "rebalance_timeout_ms": 120_000, "member_id": ""}
    join |= {
        "protocol_type": protocol_type,
        "protocols": [{"name": "default", "metadata": b""}],
        "group_instance_id": None,
    }
    with connect(kafka) as cluster:

        def joined():
            reply = cluster.ask(JOIN_GROUP, join)
            join["member_id"] = reply.member_id
            return not reply.error_code

        eventually(joined)
        try:
            yield
        finally:
            members = [{"member_id": join["member_id"], "group_instance_id": None}]
            cluster.ask(LEAVE_GROUP, {"group_id": group, "members": members})
