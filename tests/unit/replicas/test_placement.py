import random
from collections import Counter

import pytest
from ansible_collections.failsafe.kafka.plugins.module_utils._model.topics import Partition
from ansible_collections.failsafe.kafka.plugins.module_utils._replicas.placement import Placer

RACKS = {1: "a", 2: "a", 3: "b", 4: "b", 5: "c", 6: "c"}


def partition(replicas, leader=None, isr=None):
    return Partition(0, leader or replicas[0], 0, tuple(replicas), tuple(isr or replicas))


@pytest.mark.parametrize(
    ("before", "factor", "leaving", "after"),
    [
        (partition([1]), 3, (), (1, 3, 5)),
        (partition([1, 2, 3]), 2, (), (1, 3)),
        (partition([1, 2, 3], isr=[1, 2]), 2, (), (1, 2)),
        (partition([1, 3, 5], leader=5), 2, (), (1, 5)),
        (partition([1, 3, 5], leader=5), 1, (), (5,)),
        (partition([3, 1, 5]), 3, (3,), (4, 1, 5)),
        (partition([1, 2]), 2, (), (1, 2)),
    ],
)
def test_places(before, factor, leaving, after):
    assert Placer(RACKS, RACKS, [before.replicas]).place(before, factor, leaving) == after


def test_spreads_new_replicas_evenly():
    partitions = [partition([node]) for node in RACKS for _ in range(20)]
    placer = Placer(RACKS, RACKS, [item.replicas for item in partitions])
    load = Counter(node for item in partitions for node in placer.place(item, 3))
    assert max(load.values()) - min(load.values()) <= 2


def test_moves_the_least_and_uses_every_rack_that_it_can():
    chance = random.Random(8)
    for _ in range(2000):
        racks = {node: chance.choice("abcd") for node in range(1, chance.randint(4, 10))}
        replicas = chance.sample(sorted(racks), chance.randint(1, 3))
        leader, factor = chance.choice(replicas), chance.randint(1, len(racks) - 1)
        leaving = chance.sample(sorted(racks), chance.randint(0, 1))
        staying = set(replicas) - set(leaving)

        placed = Placer(racks, racks, [replicas]).place(partition(replicas, leader), factor, leaving)

        assert len(set(placed) - set(leaving)) == len(placed) == factor
        assert len(staying & set(placed)) == min(len(staying), factor)
        assert leader in placed or leader in leaving
        kept = {racks[node] for node in staying}
        usable = {rack for node, rack in racks.items() if node not in leaving}
        best = min(len(kept), factor) if factor <= len(staying) else min(len(kept) + factor - len(staying), len(usable))
        assert len({racks[node] for node in placed}) == best
