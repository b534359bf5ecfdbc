"""The short, seeded part of the fault suite. `python -m tests.faults` is the long run."""

import pytest

from tests.faults import brokers, kill_points, over_time, stateful, transfers, undos
from tests.faults.rig import Rig
from tests.faults.severable import Severable
from tests.support.shared import VERSION

SEED = 1


@pytest.fixture
def rig(kafka, zygote):
    return Rig(kafka, zygote, seed=SEED, jobs=16)


def passed(rig):
    assert not rig.failures, "\n".join(rig.failures)
    return rig.counts


def test_random_tasks_on_random_states(rig):
    stateful.run(rig, 30, tasks_a_world=10)
    counts = passed(rig)
    assert counts["tasks"] == 30
    assert counts["outcomes: refused"] and counts["records lost as planned"]


def test_what_kafka_drops_over_time_was_announced(rig):
    over_time.run(rig, 75, broker_tasks=0)
    counts = passed(rig)
    assert counts["tasks"] == 75
    assert counts["topics that lost records"] and counts["outcomes: refused"]


def test_a_sample_of_the_kill_points(rig):
    kill_points.run(rig, share=0.05)
    assert passed(rig)["kills"] >= 10


def test_random_kills_over_backups_and_restores(rig):
    transfers.run(rig, 8, most_kills_a_task=2)
    assert passed(rig)["kills"] >= 8


def test_random_kills_over_undos(rig):
    undos.run(rig, 6, most_kills_a_task=2)
    assert passed(rig)["kills"] >= 6


@pytest.mark.long
def test_quotas(rig):
    rig.run_cases({"mutation": brokers.mutation_quota, "bytes": brokers.byte_quotas})
    assert passed(rig)["throttled replies: Produce"]


@pytest.mark.long
@pytest.mark.min_kafka("3.9")
def test_stale_brokers_and_an_offline_partition(zygote):
    with Severable(VERSION, authorizer=True) as cluster:
        rig = Rig(cluster, zygote, seed=SEED, jobs=1)
        rig.run_cases({"fenced": brokers.fenced_broker, "lagging": brokers.lagging_broker})
    assert passed(rig)["tasks failed for an offline partition"]
