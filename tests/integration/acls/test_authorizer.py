"""Our model of the authorizer agrees with the broker's."""

import random

import pytest
from ansible_collections.failsafe.kafka.plugins.module_utils._model.acls import Acl as Binding
from ansible_collections.failsafe.kafka.plugins.module_utils._model.authorizer import (
    OPERATIONS_ON,
    AclTarget,
    Actor,
    Authorizer,
)

from tests.support.acls import Acl
from tests.support.attempts import Attempts


@pytest.mark.parametrize("is_open", [False, True])
def test_random_acls_give_the_rights_that_the_broker_reports(kafka, open_kafka, client_of, user, is_open):
    cluster, rng = open_kafka if is_open else kafka, random.Random(3)
    client, caller = client_of(cluster), user(cluster)
    topics = [client.create_topic(client.name(f"{number:02}"), partitions=1) for number in range(20)]
    acls = [
        Acl(
            rng.choice([caller.principal, "User:*", "User:other"]),
            rng.choice(["all", "all", *OPERATIONS_ON["topic"]]),
            topic,
            pattern_type=rng.choice(["literal", "prefixed"]),
            permission=rng.choice(["allow", "allow", "deny"]),
            host=rng.choice(["*", "*", "127.0.0.1", "10.0.0.1"]),
        )
        for topic in topics[1:]
        for _ in range(rng.randint(1, 8))
    ]
    client.add_acls(*acls)
    bindings = (Binding("topic", a.name, a.pattern_type, a.principal, a.host, a.operation, a.permission) for a in acls)
    model, attempts = Authorizer(bindings, is_open=is_open), Attempts(caller)
    for topic in topics:
        rights = model.rights(Actor(caller.principal, "127.0.0.1"), AclTarget("topic", topic))
        assert attempts.reported_rights(topic) == (rights if "describe" in rights else set())
