import pytest
from ansible_collections.failsafe.kafka.plugins.module_utils._plan.config_classes import (
    HARMLESS_KEYS,
    LOSING_KEYS,
    strictest,
)
from ansible_collections.failsafe.kafka.plugins.module_utils._plan.retention import Cut, tightening_between

USUAL = {
    "cleanup.policy": "compact,delete",
    "retention.ms": "1000",
    "retention.bytes": "1000",
    "local.retention.ms": "-2",
    "local.retention.bytes": "500",
    "remote.storage.enable": "true",
    "remote.log.delete.on.disable": "false",
    "min.compaction.lag.ms": "1000",
    "max.compaction.lag.ms": "2000",
    "delete.retention.ms": "1000",
    "min.cleanable.dirty.ratio": "0.5",
    "segment.ms": "1000",
    "segment.jitter.ms": "10",
    "segment.bytes": "1000",
    "internal.segment.bytes": "1000",
    "segment.index.bytes": "1000",
    "index.interval.bytes": "1000",
    "message.timestamp.type": "LogAppendTime",
    "min.insync.replicas": "2",
    "unclean.leader.election.enable": "false",
}
WORSE = dict.fromkeys(USUAL.keys() - {"cleanup.policy"}, "1") | {
    "remote.storage.enable": "false",
    "remote.log.delete.on.disable": "TRUE",
    "min.cleanable.dirty.ratio": "1.0E-4",
    "segment.jitter.ms": "11",
    "message.timestamp.type": "CreateTime",
    "unclean.leader.election.enable": "True",
}


def test_no_key_has_two_classes_and_each_limit_is_tried_here():
    assert HARMLESS_KEYS.isdisjoint(LOSING_KEYS)
    assert USUAL.keys() == LOSING_KEYS


@pytest.mark.parametrize("key", sorted(WORSE))
def test_each_limit_keeps_less_in_one_direction(key):
    worse = USUAL | {key: WORSE[key]}
    assert tightening_between(USUAL, worse).effects
    assert key == "remote.storage.enable" or not tightening_between(worse, USUAL)


@pytest.mark.parametrize("key", sorted(USUAL))
@pytest.mark.parametrize("value", [None, "\uff11\uff10", "0x1p-3", "NaN", "delete\x01"])
def test_a_value_that_cannot_be_read_is_a_loss(key, value):
    found = tightening_between(USUAL, USUAL | {key: value})
    assert found.effects
    if key in ("cleanup.policy", "retention.ms", "retention.bytes"):
        assert found.cut == Cut(everything=True)


def test_a_limit_that_is_not_in_force_may_change():
    forever = USUAL | {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
    forever |= {"remote.storage.enable": "false"}
    always = ("retention.ms", "retention.bytes", "min.insync.replicas", "unclean.leader.election.enable")
    assert not tightening_between(forever, forever | {key: WORSE[key] for key in WORSE if key not in always})


def test_a_key_of_another_vendor_is_not_taken_for_harmless():
    (effect,) = tightening_between(USUAL | {"vendor.ttl": "9"}, USUAL | {"vendor.ttl": "1"}).effects
    assert effect.startswith("vendor.ttl is a config that this collection does not know")


def test_of_brokers_that_differ_the_one_that_keeps_least_counts():
    assert strictest("retention.ms", ["-1", "5", "10"]) == "5"
    assert strictest("cleanup.policy", ["compact", "delete"]) == "compact,delete"
