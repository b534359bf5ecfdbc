from __future__ import annotations

import pytest

NEW_YEAR_2024 = 1704067200000


@pytest.fixture
def orders(client):
    """Two partitions of ten records. Record n is stamped 2024-01-01 at n o'clock UTC."""
    topic = client.create_topic(partitions=2, config={"retention.ms": -1})
    records = [
        {"value": str(hour), "partition": partition, "timestamp": NEW_YEAR_2024 + hour * 3_600_000}
        for partition in (0, 1)
        for hour in range(10)
    ]
    client.produce(topic, records)
    return topic


@pytest.fixture
def billing(client, orders):
    """A group at 5, 5."""
    group = client.name("billing")
    client.commit(group, orders, {0: 5, 1: 5})
    return group
