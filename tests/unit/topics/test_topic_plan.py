from ansible_collections.failsafe.kafka.plugins.module_utils._model.configs import ConfigValue
from ansible_collections.failsafe.kafka.plugins.module_utils._model.topics import (
    LogRange,
    Partition,
    Topic,
    TopicPartition,
)
from ansible_collections.failsafe.kafka.plugins.module_utils._options.selection import Selection
from ansible_collections.failsafe.kafka.plugins.module_utils._plan.plan import LossKind
from ansible_collections.failsafe.kafka.plugins.module_utils._plan.retention import Inherited, Logs
from ansible_collections.failsafe.kafka.plugins.module_utils._topics.configs import ConfigState
from ansible_collections.failsafe.kafka.plugins.module_utils._topics.options import TopicEntry, TopicOptions
from ansible_collections.failsafe.kafka.plugins.module_utils._topics.resource import TopicState, plan_topics

OVERRIDE = 1


def topic(name, partitions=1):
    return Topic(name, f"id-{name}", tuple(Partition(number, 1, 0, (1,), (1,)) for number in range(partitions)))


def options(*entries):
    return TopicOptions({entry.name: entry for entry in entries}, Selection())


def entry(name, partitions=None, config=None, present=True):
    return TopicEntry(name, present, partitions, None, config or {}, False, frozenset())


def configured(name, now, wanted):
    configs = {key: ConfigValue(value, OVERRIDE) for key, value in now.items()}
    inherited = {"cleanup.policy": Inherited("delete", ""), "retention.ms": Inherited("1000", "")}
    logs = Logs({TopicPartition(name, 0): LogRange(0, 0, 0)})
    state = ConfigState({name: topic(name)}, {name: wanted}, (), {name: configs}, inherited=inherited, logs=logs)
    return plan_topics(options(entry(name, config=wanted)), TopicState({name: topic(name)}, state))


def test_creates_grows_and_leaves_alone():
    state = TopicState({"small": topic("small"), "right": topic("right", 2)})
    plan = plan_topics(options(entry("new"), entry("small", 2), entry("right", 2)), state)
    assert list(map(str, plan.changes)) == ["create topic new", "grow topic small"]
    assert not plan.losses


def test_a_topic_that_cannot_be_mended_hides_no_other_change():
    plan = plan_topics(options(entry("big", 1), entry("new")), TopicState({"big": topic("big", 3)}))
    assert list(map(str, plan.changes)) == ["create topic new"]
    assert [problem.split(" and ")[0] for problem in plan.problems] == ["big has 3 partitions"]


def test_a_deletion_loses_the_whole_log():
    logs = Logs({TopicPartition("old", 0): LogRange(4, 7, 9)})
    plan = plan_topics(
        options(entry("old", present=False)), TopicState({}, to_delete=(topic("old"),), logs_to_delete=logs)
    )
    (loss,) = plan.losses
    assert (loss.kind, loss.spans, loss.by_pattern) == (LossKind.DELETE, {0: range(4, 9)}, False)


def test_a_removed_override_is_judged_by_what_is_inherited():
    assert not configured("t", {"cleanup.policy": "delete", "retention.ms": "10"}, {"retention.ms": None}).losses
    (loss,) = configured("t", {"cleanup.policy": "delete", "retention.ms": "-1"}, {"retention.ms": None}).losses
    assert (loss.kind, loss.effects) == (LossKind.LATER, ("records expire once they are 1s old",))


def test_a_state_topic_may_only_go_back_to_kafkas_own_settings():
    broken = {"cleanup.policy": "delete", "retention.ms": "5"}
    assert not configured("__consumer_offsets", broken, {"cleanup.policy": "compact"}).losses
    assert configured("orders", broken, {"cleanup.policy": "compact"}).losses
    assert configured("__consumer_offsets", broken, {"cleanup.policy": "compact,delete"}).losses
    assert configured("__consumer_offsets", {**broken, "cleanup.policy": "compact"}, {"cleanup.policy": None}).losses
