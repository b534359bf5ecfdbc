"""The coordinator may drop a lease's group, or fail to store it, while a run joins."""

import importlib
from dataclasses import dataclass

import pytest

from tests.support.hooks import CONNECTION

REBALANCE_IN_PROGRESS = 27


@dataclass(frozen=True)
class ForgottenMemberId:
    """The first join with a member id sends one that the coordinator does not know."""

    def __call__(self):
        connection = importlib.import_module(CONNECTION).Connection
        original, spoiled = connection.call, []

        def call(instance, api, fields, *rest):
            if api.name == "JoinGroup" and fields["member_id"] and not spoiled:
                spoiled.append(fields := {**fields, "member_id": "forgotten"})
            return original(instance, api, fields, *rest)

        connection.call = call


@dataclass(frozen=True)
class RebalanceAtSync:
    """The first SyncGroup gets the answer that a coordinator gives when a broker dies under it."""

    def __call__(self):
        connection = importlib.import_module(CONNECTION).Connection
        original, spoiled = connection.call, []

        def call(instance, api, *rest):
            reply = original(instance, api, *rest)
            if api.name == "SyncGroup" and not spoiled:
                spoiled.append(reply)
                reply.error_code = REBALANCE_IN_PROGRESS
            return reply

        connection.call = call


@pytest.mark.parametrize(("hook", "joins"), [(ForgottenMemberId(), 4), (RebalanceAtSync(), 3)])
def test_a_join_is_tried_again(client, run_module, hook, joins):
    topic = client.create_topic(config={"cleanup.policy": "compact"})
    client.produce(topic, 3)
    args = {"topics": topic, "state": "absent", "all": True, "allow": ["compacted"]}
    result = run_module.ok("kafka_records", args, hook=hook)
    assert result["requests"]["JoinGroup"] == joins
    assert client.count(topic) == 0
