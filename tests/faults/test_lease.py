"""The coordinator may drop a lease's group between the two requests that join it."""

import importlib
from dataclasses import dataclass

from tests.support.hooks import CONNECTION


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


def test_a_join_starts_afresh(client, run_module):
    topic = client.create_topic(config={"cleanup.policy": "compact"})
    client.produce(topic, 3)
    args = {"topics": topic, "state": "absent", "all": True, "allow": ["compacted"]}
    result = run_module.ok("kafka_records", args, hook=ForgottenMemberId())
    assert result["requests"]["JoinGroup"] == 4
    assert client.count(topic) == 0
