from ansible_collections.failsafe.kafka.plugins.module_utils._api.config_resources import ConfigResource
from ansible_collections.failsafe.kafka.plugins.module_utils._configs.changes import Configure
from ansible_collections.failsafe.kafka.plugins.module_utils._configs.inheritance import shifts_at, tightening_of
from ansible_collections.failsafe.kafka.plugins.module_utils._plan.retention import Cut

OWN, SHARED, STATIC, DEFAULT = 2, 3, 4, 5
TIME, POLICY, HOUR = "log.retention.ms", "log.cleanup.policy", 3_600_000
DEFAULTS = {
    ("log.retention.hours", DEFAULT): "168",
    ("log.retention.bytes", DEFAULT): "-1",
    (POLICY, DEFAULT): "delete",
    ("log.cleaner.min.compaction.lag.ms", DEFAULT): "0",
}


def change(edits, broker=None):
    resource = ConfigResource("cluster") if broker is None else ConfigResource("broker", str(broker))
    return Configure(resource, edits, {}, frozenset(), {})


def cut(layers, *changes, topic=None):
    found = tightening_of(topic or {}, shifts_at(1, DEFAULTS | layers, changes))
    return (found and found[1].cut) or None


def test_a_brokers_own_value_shields_its_topics():
    assert cut({}, change({TIME: "5"})) == Cut(time_ms=5)
    assert cut({(TIME, OWN): "9"}, change({TIME: "5"})) is None
    assert cut({}, change({TIME: "5"}, broker=2)) is None


def test_a_removal_falls_to_the_properties_file():
    layers = {(TIME, SHARED): "-1", ("log.retention.hours", STATIC): "2"}
    assert cut(layers, change({TIME: None})) == Cut(time_ms=2 * HOUR)
    assert cut(layers | {("log.retention.minutes", STATIC): "1"}, change({TIME: None})) == Cut(time_ms=60_000)


def test_two_changes_are_judged_apart_and_together():
    assert cut({}, change({TIME: "5"}), change({TIME: "-1"}, broker=1)) == Cut(time_ms=5)
    only_together = (change({TIME: "5"}), change({TIME: None}, broker=1))
    assert cut({(TIME, OWN): "9"}, *only_together) == Cut(time_ms=5)


def test_a_new_policy_wakes_a_topics_own_limit():
    layers = {(POLICY, SHARED): "compact", (TIME, SHARED): "-1"}
    assert cut(layers, change({POLICY: None})) is None
    assert cut(layers, change({POLICY: None}), topic={"retention.bytes": "7"}) == Cut(size=7)
