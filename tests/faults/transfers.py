"""Random kills over backups and restores, while acknowledgements get lost and leaders move."""

from __future__ import annotations

import contextlib
import copy
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tests.localkafka.cluster import Cluster
from tests.support.backups import SmallFetches

from .hooks import Mishaps
from .rig import contents, same
from .world import DAY, now_ms

PARTITIONS = 3
# A broker forgets a producer whose last record is older than a day, but looks only every ten minutes by default.
cluster = partial(
    Cluster,
    nodes=3,
    properties={"producer.id.expiration.check.interval.ms": 200, "auto.leader.rebalance.enable": False},
)


def run(rig, kills, most_kills_a_task=5):
    """Rounds go on until backups and restores have each had half of `kills`."""
    numbers = itertools.count()
    while (short := kills // 2 - min(rig.counts[f"kills: {job}"] for job in ("backup", "restore"))) > 0:
        names = [f"transfers/{next(numbers)}/" for _ in range(short * 2 // most_kills_a_task + 1)]
        rig.run_cases(dict.fromkeys(names, partial(_round_trip, most_kills_a_task)))
        if rig.failures or any(name == rig.only for name in names):
            return


def _round_trip(most_kills, case):
    client, chance, group = case.client, case.random, case.client.name("group")
    # A small limit on batches makes many requests of little data.
    config = {"retention.ms": "-1", "max.message.bytes": "6000"}
    source = client.create_topic(assignment=case.replicas(PARTITIONS), config=config)
    backup = {"storage": case.storage, "topics": source}
    _write(case, source)
    if chance.random() < 0.5:
        case.ok("kafka_backup", backup)
        _write(case, source)
    records = client.read(source)
    next_records = [
        chance.choice([each for each in records if each.partition == number]) for number in range(PARTITIONS)
    ]
    client.commit(group, source, {record.partition: record.offset for record in next_records})
    backup |= {"backup_id": "nightly"} if chance.random() < 0.5 else {}
    with moving_leaders(case, source):
        saved = despite_kills(case, most_kills, "backup", backup, "Fetch", 20)
    assert saved["complete"] and not saved["gaps"], saved

    target = client.name()
    restore = {"storage": case.storage, "backup_id": chance.choice([saved["backup_id"], "latest"])}
    restore |= {"topics": source, "rename": {source: target}, "consumer_groups": True}
    with moving_leaders(case, target):
        despite_kills(case, most_kills, "restore", restore, "Produce", 16)
    restored = client.read(target, isolation="read_uncommitted")
    same(contents(restored), contents(records), "the restored records")
    same(client.overrides(target), config, "the overrides")
    placed = client.committed(group, target)
    landed = [record for record in restored if record.offset == placed.get(record.partition)]
    same(contents(landed), contents(next_records), "the group's next records")
    case.stays("kafka_restore", restore)
    case.count("round trips")
    case.count("records restored, each once and in order", len(records))


def _write(case, topic):
    chance = case.random
    for transaction in chance.sample([None, None, "commit", "abort"], 4):
        records = [
            {
                "key": chance.choice([None, chance.randbytes(8)]),
                "value": chance.randbytes(chance.randint(16, 900)),
                "headers": chance.choice([[], [("trace", chance.randbytes(4))]]),
                "timestamp": now_ms() - chance.randint(90 * DAY, 96 * DAY),
            }
            for _ in range(chance.randint(150, 400))
        ]
        codec = chance.choice(["none", "gzip", "snappy", "lz4", "zstd"])
        case.client.produce(topic, records, codec=codec, transaction=transaction, config={"batch.size": 4000})


def despite_kills(case, most_kills, job, args, api, most_steps):
    """Run the task until it ends by itself."""
    chance, ledger = case.random, case.folder / f"{job}.lost"
    for attempt in range(most_kills + 1):
        mishaps = Mishaps(
            nth=chance.randint(1, most_steps) if attempt < most_kills else None,
            delay=chance.choice([0, chance.uniform(0, 0.01)]),
            api=api,
            storage=case.storage,
            lost_share=chance.choice([0, 0.1]),
            ledger=str(ledger),
            seed=chance.random(),
            also=SmallFetches(),
        )
        result = case.run(f"kafka_{job}", args, hook=mishaps)
        if not result.get("killed"):
            break
        case.count("kills")
        case.count(f"kills: {job}")
    assert not result["failed"], result["msg"]
    case.count("lost acknowledgements", ledger.stat().st_size)
    return result


@contextlib.contextmanager
def moving_leaders(case, topic):
    """Keep handing each partition to its next replica, from the moment when the topic exists."""
    done, aside = threading.Event(), copy.copy(case)
    aside.story = []

    def leaders():
        entry = case.client.admin.list_topics(timeout=60).topics.get(topic)
        return {number: partition.leader for number, partition in entry.partitions.items()} if entry else {}

    def move():
        while len(case.cluster.nodes) > 1 and not done.wait(0.1):
            if before := leaders():
                moves = [
                    {
                        "topic": topic,
                        "partition": number,
                        "replicas": sorted(case.cluster.nodes, key=lambda node: (node <= leader, node)),
                    }
                    for number, leader in before.items()
                ]
                aside.run("kafka_reassignment", {"assignments": moves})
                aside.run("kafka_leader_election", {"topics": topic})
                case.count("leader changes", len(leaders().items() - before.items()))
                done.wait(2)

    with ThreadPoolExecutor(1) as pool:
        moving = pool.submit(move)
        try:
            yield
        finally:
            done.set()
        moving.result()
