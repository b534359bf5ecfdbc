"""Most of a tiered topic is not on the broker's disk."""

import os

import pytest

from tests.localkafka.tiered import TIERED_TOPIC, tiered_cluster
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def tiered(tmp_path_factory):
    with tiered_cluster(tmp_path_factory.mktemp("remote")) as cluster:
        yield cluster


def offloaded(cluster, client, records):
    topic = client.create_topic(config=TIERED_TOPIC)
    client.produce(topic, [os.urandom(1000) for number in range(records)], config={"batch.size": 50_000})
    (log,) = cluster.log_dirs(1)[0].glob(f"{topic}-0")
    eventually(lambda: len(list(log.glob("*.log"))) <= 2, timeout=120)
    return topic


def test_a_size_limit_is_a_loss_and_its_undo_holds_the_remote_records(tiered, client_of, run_offline, tmp_path):
    client = client_of(tiered)
    topic = offloaded(tiered, client, 8000)
    task = {"topics": topic, "size": "3MiB", "backup_to": str(tmp_path)}
    run_offline.fail("kafka_retention", task, cluster=tiered, match="[data_loss]")

    result = run_offline.ok("kafka_retention", {**task, "allow": ["data_loss"]}, cluster=tiered)
    assert result["records_expiring"] == 8000
    assert 7_500_000 < result["bytes_expiring"] < 8_700_000
    eventually(lambda: client.watermarks(topic)[0][0] > 0, timeout=120)
    copy = client.name()
    run_offline.ok("kafka_restore", {**result["undo"], "rename": {topic: copy}}, cluster=tiered)
    assert client.count(copy) == 8000


@pytest.mark.parametrize(
    "config",
    [{"local.retention.ms": 1000}, {"remote.storage.enable": False, "remote.log.delete.on.disable": True}],
    ids=str,
)
def test_a_protected_topic_keeps_its_tiering(tiered, client_of, run_offline, config):
    topic = client_of(tiered).create_topic(config=TIERED_TOPIC)
    task = {"name": topic, "config": config, "protected_topics": topic}
    run_offline.fail("kafka_topic", task, cluster=tiered, match="[protected]")
