"""Writes, losses and their undos, in random order."""

from __future__ import annotations

import random
from collections import Counter

import pytest

from tests.support.hooks import SignalAtWrite
from tests.support.restores import AtBatch

pytestmark = pytest.mark.long
KILLS = (None, None, SignalAtWrite(1, "after", "DeleteTopics"), AtBatch(1))


@pytest.mark.parametrize("seed", range(9, 15))
def test_an_undo_brings_back_all_that_it_holds_and_loses_or_doubles_nothing(client, run_module, folder, seed):
    chance, topic = random.Random(seed), client.create_topic(partitions=2)
    undos, undone = [], 0

    def now():
        return client.read(topic) if client.exists(topic) else []

    def write(step):
        if not client.exists(topic):
            client.create_topic(topic, partitions=chance.randint(1, 2))
        values = [f"{step}-{number}" for number in range(chance.randint(2, 12))]
        client.produce(topic, values, codec="lz4", transaction=chance.choice([None, None, "commit"]))

    for step in range(14):
        if not undos or chance.random() < 0.5:
            write(step)
            module, args = chance.choice(
                [("kafka_records", {"topics": topic, "all": True})] * 3
                + [("kafka_records", {"topics": topic, "keep_records": 1}), ("kafka_topic", {"name": topic})]
            )
            held, result = now(), run_module.ok(module, {**args, "state": "absent", "backup_to": folder})
            undos += [(result["undo"], held)] if result["changed"] else []
            continue
        if chance.random() < 0.5:
            write(step)
        (undo, held), before = chance.choice(undos), now()
        args, kill = {"undo": undo, "verify": "full"}, chance.choice(KILLS)
        planned = run_module("kafka_restore", args, check=True)
        result = run_module("kafka_restore", args, hook=kill)
        if result.get("killed"):
            result = run_module.ok("kafka_restore", args)
        else:
            outcome = ("failed", "changed", "records_restored")
            assert [planned.get(key) for key in outcome] == [result.get(key) for key in outcome]
        after = now()
        if result.get("failed") or any("has lost records since" in warning for warning in result["warnings"]):
            assert not result.get("failed") or "Restore under another name" in result["msg"]
            assert after == before
            continue
        assert Counter(each.content for each in after) == Counter({each.content for each in (*before, *held)})
        assert set(held) <= set(after)
        undone += result["changed"]
    assert undone
