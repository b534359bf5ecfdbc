"""What a nightly run costs as the backups in a storage pile up."""

from __future__ import annotations

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from confluent_kafka import Producer

from .movers import Folder
from .sheet import OURS
from .topics import PATIENCE, expect

TOPIC, PARTITIONS, COUNTS = "history.0000", 200, (10, 100, 1000)


def many_backups(bench, sheet):
    """Each backup holds new records in every partition. Each timed run takes one more, and removes the oldest."""
    topics, place = bench.data_kafka, Folder(bench)
    topics.delete(TOPIC)
    topics.create([TOPIC], PARTITIONS, {"retention.ms": "-1"})
    producer = Producer(topics.cluster.client_config)
    args = {**topics.cluster.connection, **place.options, "topics": TOPIC}

    def write():
        for partition in range(PARTITIONS):
            producer.produce(TOPIC, b"a record of modest size, as an event would be", partition=partition)
        expect("Records left unsent", producer.flush(PATIENCE), 0)

    def backups():
        return len(list(Path(place.options["storage"]).glob("backups/*")))

    for count in map(bench.scaled, COUNTS):
        while (missing := count - backups()) > 0:
            _follow(bench, args, write, max(missing // 8, 1))
        write()
        bench.playbooks.task("kafka_backup", {**args, "keep_last": count})
        for _round in bench.rounds(5):
            write()
            empty = bench.playbooks.run([], changed=0)
            timing = bench.playbooks.task("kafka_backup", {**args, "keep_last": count})
            timing = timing._replace(cpu_seconds=timing.cpu_seconds - empty.cpu_seconds)
            sheet.add(str(count), OURS, timing, less=empty.seconds, stored_mib=round(place.size() / 2**20, 2))
            expect("Backups", backups(), count)
    place.remove()
    topics.delete(TOPIC)


def _follow(bench, args, write, seconds):
    """Takes backups far faster than playbook after playbook would."""
    ended = threading.Event()

    def keep_writing():
        while not ended.wait(0.1):
            write()

    write()
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(keep_writing)
        try:
            bench.playbooks.task("kafka_backup", {**args, "follow": f"{seconds}s", "interval": "100ms"})
        finally:
            ended.set()
    writing.result()
