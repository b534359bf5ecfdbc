"""A broker that restarts may give a deleted topic's write fence to the next topic of that name."""

import pytest

from tests.localkafka.cluster import Cluster
from tests.support.client import Client
from tests.support.environment import ROOT
from tests.support.hooks import SignalAtWrite
from tests.support.shared import VERSION

FENCE = {"max.message.bytes": "78", "compression.type": "gzip"}


@pytest.mark.min_kafka("3.9")
def test_no_later_topic_of_the_name_stays_fenced(run_offline, playbook, tmp_path):
    with Cluster(VERSION) as cluster, Client(cluster) as client:
        names = undone_before, undone_after, created, cured, killed = [client.create_topic() for _ in range(5)]
        for name in names:
            client.produce(name, 3)
        deletion = {"topics": names, "state": "absent", "backup_to": tmp_path}
        undo = {"undo": run_offline.ok("kafka_topic", deletion, cluster=cluster)["undo"]}
        run_offline.ok("kafka_restore", {**undo, "topics": undone_before}, cluster=cluster)
        # The journal then says that this one is fenced, and the controller has never heard of it.
        client.produce(client.create_topic(killed), 1)
        before_altering = SignalAtWrite(1, api="IncrementalAlterConfigs")
        assert run_offline("kafka_topic", {**deletion, "topics": killed}, cluster=cluster, hook=before_altering)[
            "killed"
        ]
        cluster.kill()
        cluster.start()
        run_offline.converges("kafka_restore", {**undo, "topics": undone_after}, cluster=cluster)
        run_offline.ok("kafka_topic", {"name": killed, "config": {"max.message.bytes": None}}, cluster=cluster)
        client.create_topic(created)
        # Once Kafka has mended this, there is nothing to repair.
        leaked = client.overrides(created) == FENCE
        repair = {"name": created, "config": {"max.message.bytes": None}}
        run_offline("kafka_topic", repair, cluster=cluster, hook=before_altering)
        described = run_offline.ok("kafka_topic_info", {"topics": created}, cluster=cluster)
        assert described["topics"][0]["config"] == {}
        run_offline.converges("kafka_topic", repair, cluster=cluster, changed=leaked)
        page = (ROOT / "docs/start/troubleshooting.md").read_text().replace("orders", client.create_topic(cured))
        playbook.ok(page.split("```yaml\n")[1].split("```")[0], cluster=cluster)
        for name in names:
            client.produce(name, ["x" * 1000])
        assert [client.overrides(name) for name in names] == [{}] * 5
        assert [client.count(name) for name in names] == [4, 4, 1, 1, 2]


@pytest.mark.long
@pytest.mark.min_kafka("3.9")
def test_a_restore_that_has_nothing_else_to_borrow_clears_the_fence_too(run_offline, tmp_path):
    with Cluster(VERSION) as cluster, Client(cluster) as client:
        topic, copy = (client.create_topic(config={"retention.ms": "-1"}) for _ in range(2))
        client.produce(topic, ["x" * 1000])
        client.produce(copy, 1)
        scheduled = {"storage": tmp_path / "scheduled", "topics": topic}
        run_offline.ok("kafka_backup", scheduled, cluster=cluster)
        deletion = {"topics": [topic, copy], "state": "absent", "backup_to": tmp_path / "undos"}
        run_offline.ok("kafka_topic", deletion, cluster=cluster)
        restore = {**scheduled, "backup_id": "latest"}
        run_offline.ok("kafka_restore", restore, cluster=cluster)
        cluster.kill()
        cluster.start()
        run_offline.ok("kafka_restore", {**restore, "rename": {topic: copy}}, cluster=cluster)
        assert [client.overrides(name) for name in (topic, copy)] == [{"retention.ms": "-1"}] * 2
        for name in (topic, copy):
            client.produce(name, ["x" * 1000])
        assert [client.count(name) for name in (topic, copy)] == [2, 2]
