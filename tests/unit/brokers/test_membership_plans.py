import pytest
from ansible_collections.failsafe.kafka.plugins.module_utils._api.controller import Registration
from ansible_collections.failsafe.kafka.plugins.module_utils._api.quorum import Listener, Member, Quorum
from ansible_collections.failsafe.kafka.plugins.module_utils._brokers.registration import (
    BrokerState,
    plan_unregistering,
)
from ansible_collections.failsafe.kafka.plugins.module_utils._brokers.voters.options import parse_voters
from ansible_collections.failsafe.kafka.plugins.module_utils._brokers.voters.plan import plan_voters, voters_after
from ansible_collections.failsafe.kafka.plugins.module_utils._errors import InputError
from ansible_collections.failsafe.kafka.plugins.module_utils._model.features import parse_level

NOW, OLD_DISK, NEW_DISK = 1_000_000, "o" * 22, "n" * 22
LISTENERS = (Listener("CONTROLLER", "::1", 9093),)
THIRD_IS_DOWN = Quorum(
    1,
    1,
    10,
    [Member(node, OLD_DISK, 10, NOW if node < 3 else NOW - 60_000, listeners=LISTENERS) for node in (1, 2, 3)],
    [Member(3, NEW_DISK, 10, NOW)],
)


def outcome(*voters):
    plan = plan_voters(parse_voters({"voters": list(voters), "state": "absent"}), THIRD_IS_DOWN)
    return [str(change) for change in plan.changes], voters_after(plan.changes, THIRD_IS_DOWN)


def test_a_live_majority_must_remain_at_each_step():
    assert outcome(3, 2) == (["remove voter 3", "remove voter 2"], [1])
    with pytest.raises(InputError, match="Cannot remove voter 2: of the voters 1, 3, only 1 would be live"):
        outcome(2, 3)


def test_a_new_disk_replaces_the_old():
    new = {"id": 3, "state": "present", "directory_id": NEW_DISK, "listeners": "controller://[::1]:9093"}
    assert outcome({"id": 3, "directory_id": OLD_DISK}, new) == (["remove voter 3", "add voter 3"], [1, 2, 3])
    with pytest.raises(InputError, match="list the old directory_id as absent first"):
        outcome(new)
    with pytest.raises(InputError, match="listed twice"):
        outcome(3, new)
    with pytest.raises(InputError, match="must include CONTROLLER"):
        outcome({"id": 3, "directory_id": OLD_DISK}, new | {"listeners": "SSL://host:9093"})


def test_hidden_topics_may_be_on_the_broker():
    roster = BrokerState({4: Registration(4, "host", 9092, None, fenced=True)}, unreadable_reason="not authorized")
    (change,) = plan_unregistering([4, 5], roster).changes
    assert [refusal.guard for refusal in change.refusals()] == ["unverified"]


def test_release_names():
    assert [parse_level("metadata.version", name) for name in ("3.3", "3.9-iv0", "4.0", "25")] == [7, 21, 25, 25]
    for ambiguous, cause in ((4.0, "in quotes"), ("9.9", "give the level's number")):
        with pytest.raises(InputError, match=cause):
            parse_level("metadata.version", ambiguous)
