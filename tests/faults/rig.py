"""What every part of the suite works with: a cluster, cases that run side by side, and the counts."""

from __future__ import annotations

import contextlib
import random
import sys
import tempfile
import threading
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import is_dataclass
from pathlib import Path

from confluent_kafka.admin import AdminClient

from tests.support.client import PROMPT, Client
from tests.support.modules import ModuleRunner

_STORY_LINES = 16


class Rig:
    """A case's name and the seed decide its random choices, so `only` replays it alone."""

    def __init__(self, cluster, zygote, *, seed, jobs, only=""):
        self.cluster, self.zygote, self.seed, self.jobs, self.only = cluster, zygote, seed, jobs, only
        self.admin = AdminClient({**PROMPT, **cluster.client_config})
        self.counts, self.failures = Counter(), []
        self._lock = threading.Lock()

    def count(self, what, number=1):
        with self._lock:
            self.counts[what] += number

    def run_cases(self, cases, jobs=None):
        """Call each of {name: function} with a `Case`. A failure is noted, and the others go on."""
        chosen = {name: work for name, work in cases.items() if name.startswith(self.only[: len(name)])}
        pool = ThreadPoolExecutor(jobs or self.jobs)
        try:
            futures = [pool.submit(self._run_case, name, work) for name, work in chosen.items()]
            for number, future in enumerate(as_completed(futures), 1):
                print(f"{number}/{len(chosen)} {future.result()}", file=sys.stderr, flush=True)
        finally:
            pool.shutdown(cancel_futures=True)

    def _run_case(self, name, work):
        story = []
        try:
            with self.case(name) as case:
                story = case.story
                try:
                    work(case)
                except AssertionError:
                    story.append(case.journal_text())
                    raise
        except Exception:
            failure = "\n".join(
                [f"FAILED {name} (seed {self.seed})", *story[-_STORY_LINES:], traceback.format_exc(limit=-5)]
            )
            self.failures.append(failure)
            return failure
        return f"ok {name}"

    @contextlib.contextmanager
    def case(self, name):
        with (
            tempfile.TemporaryDirectory(prefix="faults-") as folder,
            Client(self.cluster, self.admin) as client,
            contextlib.closing(ModuleRunner(self.zygote, self.cluster)) as runner,
        ):
            yield Case(self, client, runner, Path(folder), random.Random(f"{self.seed}/{name}"))


class Case:
    """Has its own names, journal and storage."""

    def __init__(self, rig, client, runner, folder, chance):
        self.client, self.folder, self.random, self.count = client, folder, chance, rig.count
        self.cluster, self._runner = rig.cluster, runner
        self.journal, self.storage = client.name("journal"), str(folder / "storage")
        self.story = []
        self.leader = self.cluster.nodes[0]

    def replicas(self, partitions):
        """An assignment on all brokers, in which `leader` leads the first partition."""
        nodes = sorted(self.cluster.nodes, key=lambda node: node != self.leader)
        return [nodes[number % len(nodes) :] + nodes[: number % len(nodes)] for number in range(partitions)]

    def start(self, module, args, **options):
        self.story.append(f"{module} {args} {options}"[:900])
        return self._runner.start(module, {"journal_topic": self.journal, **args}, **options)

    def run(self, module, args, **options):
        return self.finish(self.start(module, args, **options))

    def finish(self, task):
        result = task.wait()
        self.story.append(f"  -> {result.get('msg')}"[:900])
        assert "exception" not in result or "This is a bug" not in result["msg"], result["exception"]
        return result

    def ok(self, module, args, **options):
        result = self.run(module, args, **options)
        assert not result["failed"], f"{module} failed: {result['msg']}"
        return result

    def stays(self, module, args, **options):
        """Assert that the task has nothing left to do."""
        again = self.ok(module, args, **options)
        assert not again["changed"], f"another run changed: {again['diff']}"
        assert not again["writes"], f"another run wrote: {again['requests']}"
        return again

    def journal_text(self):
        records = self.client.read(self.journal) if self.client.exists(self.journal) else ()
        return "\n".join(f"journal: {each.timestamp} {each.key} {each.value}"[:400] for each in records[-60:])

    def restored(self, pointer, topic):
        return contents(self.restored_records(pointer, topic))

    def restored_records(self, pointer, topic):
        """What a backup holds of a topic, read after a restore under another name."""
        copy = self.client.name()
        config = {"retention.ms": -1, "retention.bytes": -1, "cleanup.policy": "delete"}
        self.ok("kafka_restore", {**pointer, "topics": topic, "rename": {topic: copy}, "config": config})
        records = self.client.read(copy)
        self.client.delete_topic(copy)
        return records


def contents(records):
    return [record.content for record in records]


def _tally(items):
    return Counter(map(repr, items))


def same(found, expected, what):
    """An assertion that explains itself outside pytest too."""
    if isinstance(found, list) and isinstance(expected, list) and found != expected:
        missing, extra = _tally(expected) - _tally(found), _tally(found) - _tally(expected)
        examples = f"{list(missing)[:2]} {list(extra)[:2]}"[:700]
        raise AssertionError(f"{what}: {missing.total()} missing, {extra.total()} extra, or out of order: {examples}")
    if is_dataclass(found) and is_dataclass(expected):
        same(vars(found), vars(expected), what)
    if isinstance(found, dict) and isinstance(expected, dict) and found.keys() == expected.keys():
        for key in found:
            same(found[key], expected[key], f"{what}, {key}")
    assert found == expected, f"{what}:\n   found {found}\nexpected {expected}"
