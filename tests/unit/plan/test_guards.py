from dataclasses import dataclass

import pytest
from ansible_collections.failsafe.kafka.plugins.module_utils._model.acls import Acl
from ansible_collections.failsafe.kafka.plugins.module_utils._model.readers import Reader, Readers
from ansible_collections.failsafe.kafka.plugins.module_utils._model.topics import TopicPartition
from ansible_collections.failsafe.kafka.plugins.module_utils._plan.guards import LIFTABLE, Evidence, Policy, judge
from ansible_collections.failsafe.kafka.plugins.module_utils._plan.plan import Loss, LossKind, Plan, TopicChange
from hypothesis import given
from hypothesis import strategies as st

KEY = TopicPartition("orders", 0)
DENY = Acl("topic", "ord", "prefixed", "User:*", "*", "delete", "deny")


@dataclass(frozen=True)
class Lose(TopicChange):
    action = "lose"
    kind: LossKind

    def before(self):
        return {}

    def after(self):
        return {}

    def losses(self):
        return [Loss(self.kind, self.topic, None, {0: range(10)}, by_pattern=True)]


def guards(policy, evidence, kind=LossKind.TRUNCATE, topic="orders", **plan):
    return {refusal.guard for refusal in judge(Plan([Lose(topic, None, kind)], **plan), policy, evidence)}


EVERYTHING_WRONG = (
    Policy(
        max_topics=0,
        require_consumed=True,
        require_idle_ms=1,
        journal_topic="orders",
        ephemeral_storage="/backups",
    ),
    Evidence(
        protections=[DENY],
        readers=Readers((Reader("billing", "classic", frozenset({"orders"}), {KEY: 3}),), "no right"),
        recent_writes={"orders": 0},
    ),
)
FIRM = {"internal", "max_topics", "unread", "recent_writes"}


@pytest.mark.parametrize("kind", LossKind)
def test_every_kind_of_loss_meets_the_same_guards(kind):
    # max_topics counts the topics that lose records at once.
    firm = FIRM - {"max_topics"} if kind is LossKind.LATER else FIRM
    assert guards(*EVERYTHING_WRONG, kind) >= firm | {"protected", "local_storage", "unverified"}


@given(st.sampled_from(LossKind), st.frozensets(st.sampled_from([*LIFTABLE, *sorted(FIRM)])))
def test_allow_lifts_only_what_it_names_and_never_the_firm_guards(kind, allow):
    policy, evidence = EVERYTHING_WRONG
    assert guards(policy._replace(allow=allow), evidence, kind) == guards(policy, evidence, kind) - (allow - FIRM)


def test_one_topics_allow_does_not_reach_another():
    evidence = Evidence(protections=[DENY])
    lifted = {"orders": frozenset({"protected"})}
    assert guards(Policy(), evidence, topic_allow=lifted) == set()
    assert guards(Policy(), evidence, topic="ordinals", topic_allow=lifted) == {"protected"}


@pytest.mark.parametrize(("position", "expected"), [(9, {"unread"}), (10, set()), (11, set())])
def test_unread(position, expected):
    readers = Readers((Reader("billing", "share", offsets={KEY: position}),))
    assert guards(Policy(require_consumed=True), Evidence(readers=readers)) == expected


@pytest.mark.parametrize(
    ("kind", "forbidden", "rights", "unverified"),
    [
        (LossKind.TRUNCATE, True, set(), False),
        (LossKind.TRUNCATE, False, {"delete"}, True),
        (LossKind.EXPIRE, True, {"delete"}, False),
        (LossKind.EXPIRE, True, set(), True),
    ],
)
def test_hidden_acls_matter_only_where_the_broker_would_not_enforce_them(kind, forbidden, rights, unverified):
    evidence = Evidence(acl_unreadable_reason="hidden", acls_forbidden=forbidden, rights={"orders": frozenset(rights)})
    assert ("unverified" in guards(Policy(), evidence, kind)) == unverified
