"""A broker that lacks an API gets a message that names the version needed."""

from __future__ import annotations

import pytest

pytestmark = pytest.mark.core


def older_than(kafka, version):
    if kafka.at_least(version):
        pytest.skip(f"needs a Kafka before {version}")


def test_share_groups_need_4_1(kafka, client, run_module, orders):
    older_than(kafka, "4.0")
    task = {"name": client.name(), "type": "share", "topics": orders, "to": "earliest"}
    for check in (True, False):
        run_module.fail("kafka_consumer_group", task, check=check, match="Kafka 4.1 or later")


def test_transactions_need_3_0(kafka, client, run_module, orders):
    older_than(kafka, "3.0")
    run_module.fail("kafka_transaction_info", {}, match="Kafka 3.0")
    producer = client.produce(orders, ["undecided"], transaction="open")
    for choice in ({"name": client.name()}, {"topics": orders}):
        run_module.fail("kafka_transaction", {**choice, "state": "aborted"}, check=True, match="Kafka 3.0")
    producer.abort_transaction(30)
