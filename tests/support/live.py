"""Applications that keep running while a module works."""

from __future__ import annotations

import contextlib
import itertools
import threading

from confluent_kafka import KafkaException

from .waiting import eventually


class _Application:
    """Runs in a thread for the length of a `with`, which is entered once it is `ready`."""

    def __enter__(self):
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        try:
            eventually(self._ready, message=f"{type(self).__name__} is not under way")
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *exception):
        self.stop()

    def stop(self):
        self._stopping.set()
        self._thread.join()


class LiveConsumer(_Application):
    """A member of `group` that has its partitions. `values` grows as it reads. `protocol="consumer"` is KIP-848."""

    def __init__(self, client, topics, group, *, protocol="classic", commit=False, config=None):
        self.group, self.values, self._topics, self._assigned = group, [], list(topics), False
        settings = {"group.id": group, "group.protocol": protocol, "fetch.wait.max.ms": 200}
        settings |= {"enable.auto.commit": commit, "auto.commit.interval.ms": 100}
        self._consumer = client.consumer({**settings, **(config or {})})

    def _ready(self):
        return self._assigned

    def _run(self):
        with contextlib.closing(self._consumer) as consumer:
            consumer.subscribe(self._topics)
            while not self._stopping.is_set():
                message = consumer.poll(0.05)
                self._assigned = self._assigned or bool(consumer.assignment())
                if message is not None and not message.error():
                    self.values.append(message.value())


class LiveProducer(_Application):
    """Writes `live-0`, `live-1`, ... `delivered` holds (partition, offset, value). It auto-creates topics."""

    def __init__(self, client, topic, *, interval=0.02, config=None):
        self.delivered, self.errors, self._topic, self._interval = [], [], topic, interval
        settings = {"allow.auto.create.topics": True, "sticky.partitioning.linger.ms": 0, "message.timeout.ms": 20000}
        self._producer = client.producer({**settings, **(config or {})})

    def _ready(self):
        return self.delivered

    def _report(self, error, message):
        if error:
            self.errors.append(error)
        else:
            self.delivered.append((message.partition(), message.offset(), message.value()))

    def _run(self):
        for index in itertools.count():
            try:
                self._producer.produce(self._topic, f"live-{index}", f"live-{index}", on_delivery=self._report)
            except KafkaException as error:
                self.errors.append(error.args[0])
            self._producer.poll(0)
            if self._stopping.wait(self._interval):
                break
        self._producer.flush(30)
