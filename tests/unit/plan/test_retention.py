import pytest
from ansible_collections.failsafe.kafka.plugins.module_utils._model.topics import (
    LogRange,
    Partition,
    Topic,
    TopicPartition,
)
from ansible_collections.failsafe.kafka.plugins.module_utils._plan.retention import Cut, Logs, cut_between, expiry_loss
from hypothesis import given
from hypothesis import strategies as st

TOPIC = Topic("orders", "id", (Partition(0, 1, 0, (1,), (1,)),))
KEY = TopicPartition("orders", 0)
limits = st.sampled_from(["-1", "0", "10", "20"])
settings = st.fixed_dictionaries(
    {
        "cleanup.policy": st.sampled_from(["delete", "compact", "compact,delete", "delete, compact", ""]),
        "retention.ms": limits,
        "retention.bytes": limits,
        "min.compaction.lag.ms": st.sampled_from(["0", "10", "20"]),
    }
)


def dropped_by_kafka(values):
    """Of records with every age and depth in the log, those that these settings let Kafka drop."""
    time, size, lag = (int(values[key]) for key in ("retention.ms", "retention.bytes", "min.compaction.lag.ms"))
    policy = values["cleanup.policy"]
    return {
        (age, depth, superseded)
        for age in (5, 15, 25)
        for depth in (5, 15, 25)
        for superseded in (True, False)
        if ("delete" in policy and (0 <= time < age or 0 <= size < depth))
        or ("compact" in policy and superseded and lag < age)
    }


@given(settings, settings)
def test_every_change_that_drops_more_is_a_cut(before, after):
    assert cut_between(before, after) or dropped_by_kafka(after) <= dropped_by_kafka(before)


@given(settings)
def test_no_change_is_no_cut(values):
    assert not cut_between(values, values)


def test_a_value_that_is_not_known_may_drop_everything():
    assert cut_between({"retention.ms": "10"}, {"retention.ms": None}) == Cut(everything=True)


@pytest.mark.parametrize(
    ("cut", "sizes", "first_kept", "span", "size"),
    [
        (Cut(time_ms=5), {KEY: 1000}, {KEY: 130}, range(100, 130), 300),
        (Cut(time_ms=5), {KEY: 1000}, {}, range(100, 200), 1000),
        (Cut(size=250), {KEY: 1000}, {}, range(100, 175), 750),
        (Cut(time_ms=5, size=250), {KEY: 1000}, {KEY: 190}, range(100, 190), 900),
        (Cut(size=250), {}, {}, range(100, 200), None),
    ],
)
def test_what_a_cut_costs(cut, sizes, first_kept, span, size):
    loss = expiry_loss(TOPIC, cut, Logs({KEY: LogRange(100, 200, 200)}, sizes, first_kept), {"orders"})
    assert (loss.spans, loss.size) == ({0: span}, size)


def test_a_cut_that_reaches_no_record_is_no_loss():
    logs = Logs({KEY: LogRange(100, 200, 200)}, {KEY: 1000}, {KEY: 100})
    assert expiry_loss(TOPIC, Cut(time_ms=5, size=1000), logs, ()) is None
