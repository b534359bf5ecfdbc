"""Tasks that use every module of 0.1.0. The release ran them once, and today's code is held to what it returned."""

from __future__ import annotations

import json
import re

from tests.support.environment import ROOT
from tests.support.transactions import hang
from tests.support.users import Login

PINS = ROOT / "tests/samples/results-0.1.0.json"
_IDS = r'"(?:topic_id|target_id|id|delegation_token)": "([^"]+)"'
LONG_AGO = 1_700_000_000_000
RECORDS = [{"key": "k", "value": str(number), "headers": [("h", b"v")], "partition": 0} for number in range(6)]


def key_paths(value, path=""):
    """Every key, as in `topics[].name`. A key that is data, such as a topic's name or a config's, becomes `*`."""
    if isinstance(value, list):
        return {found for item in value for found in key_paths(item, f"{path}[]")}
    found = set()
    for key, item in value.items() if isinstance(value, dict) else ():
        inner = f"{path}.{key if re.fullmatch('[a-z_]+', key) else '*'}".lstrip(".")
        found |= {inner, *key_paths(item, inner)}
    return found


def placeholders(client, folder, plan):
    """What differs from run to run in a plan, by the word that stands for it in the pins."""
    ids = dict.fromkeys(re.findall(_IDS, json.dumps(plan["changes"])))
    own = {"PREFIX-": client.prefix, "FOLDER": str(folder), "CLUSTER_ID": client.cluster.cluster_id}
    return own | {f"ID_{number}_": each for number, each in enumerate(ids)}


def replaced(data, pairs):
    text = json.dumps(data)
    for old, new in pairs:
        text = text.replace(old, new)
    return json.loads(text)


def filled(client, label, **options):
    topic = client.create_topic(client.name(label), **options)
    client.produce(topic, RECORDS)
    return topic


def topics(client, folder):
    name, kept = client.name("orders"), {"backup_to": str(folder), "allow": ["data_loss"]}
    yield "create", "kafka_topic", {"name": name, "partitions": 1, "config": {"retention.ms": -1}}
    yield "update", "kafka_topic", {"name": name, "partitions": 2, "config": {"max.message.bytes": 2000000}}
    yield "write", "kafka_records", {"topics": name, "state": "present", "records": [{"key": "k", "value": "v"}]}
    topic = filled(client, "clicks")
    include = ["records", "size", "partition_details", "config_details", "producers", "log_dirs"]
    yield "describe", "kafka_topic_info", {"topics": [topic, client.name("none")], "include": include, "at_time": "1h"}
    yield "read", "kafka_records_info", {"topics": topic, "last": 2}
    yield "refuse", "kafka_topic", {"name": topic, "state": "absent", "protected_topics": topic}
    yield "truncate", "kafka_records", {"topics": topic, "state": "absent", "before_offset": 2, **kept}
    yield "empty", "kafka_records", {"topics": topic, "state": "absent", "all": True, **kept}
    yield "delete", "kafka_topic", {"name": filled(client, "gone"), "state": "absent", **kept}
    for label, module, args in (
        ("expire", "kafka_retention", {"time": "1h"}),
        ("keep less", "kafka_topic", {"config": {"retention.ms": 3600000}}),
    ):
        old = client.create_topic(client.name(module), config={"retention.ms": -1})
        client.produce(old, [{"value": "old", "timestamp": LONG_AGO}])
        yield label, module, {"topics": [old], **args, **kept}


def backups(client, folder):
    topic, storage = filled(client, "orders"), {"storage": str(folder)}
    client.commit(client.name("billing"), topic, {0: 2})
    chosen = {**storage, "topics": topic, "backup_id": "nightly"}
    yield "back up", "kafka_backup", chosen
    yield "list", "kafka_backup_info", {**storage, "verify": True}
    yield "show", "kafka_backup_info", chosen
    yield "protect", "kafka_protection", {"topics": topic, "configs": True}
    yield "audit", "kafka_protection_info", {"topics": topic, **storage, "max_backup_age": "1d"}
    yield "unprotect", "kafka_protection", {"topics": topic, "state": "absent"}
    yield "replace", "kafka_restore", {**chosen, "on_conflict": "replace", "backup_to": str(folder / "undo")}
    client.delete_topic(topic)
    yield "restore", "kafka_restore", {**chosen, "verify": "full"}
    yield "remove", "kafka_backup", {**storage, "backup_id": "nightly", "state": "absent"}


def clients(client, folder):
    topic, name = filled(client, "orders"), client.name("billing")
    acl = {"principal": f"User:{name}", "operations": ["read"], "resource_name": topic}
    yield "grant", "kafka_acl", acl
    yield "acls", "kafka_acl_info", {"resource_name": topic}
    yield "revoke", "kafka_acl", {**acl, "state": "absent"}
    yield "add user", "kafka_user", {"name": name, "password": "a long password for tests"}
    yield "users", "kafka_user_info", {"name": name}
    yield "remove user", "kafka_user", {"name": name, "state": "absent"}
    yield "set quota", "kafka_quota", {"user": name, "quotas": {"producer_byte_rate": "10MiB"}}
    yield "quotas", "kafka_quota_info", {"user": name}
    yield "remove quota", "kafka_quota", {"user": name, "state": "absent"}
    token = {"owner": name, **Login(client.cluster, "admin").connection}
    yield "make token", "kafka_delegation_token", token
    yield "tokens", "kafka_delegation_token_info", token
    yield "expire token", "kafka_delegation_token", {**token, "state": "absent"}
    metrics = {"resource_type": "client_metrics", "name": name}
    yield "configure", "kafka_config", {**metrics, "config": {"interval.ms": 60000, "match": f"client_id={name}"}}
    yield "configs", "kafka_config_info", metrics
    yield "unconfigure", "kafka_config", {**metrics, "state": "absent"}
    client.commit(name, topic, {0: 2})
    with client.live_consumer(topic, group=name):
        yield "groups", "kafka_consumer_group_info", {"name": name, "members": True, "offsets": True}
    yield "move group", "kafka_consumer_group", {"name": name, "topics": topic, "to": "earliest", "on_live": "wait"}
    yield "delete group", "kafka_consumer_group", {"name": name, "state": "absent"}


def transactions(client, folder):
    topic, name = client.create_topic(client.name("orders"), partitions=2), client.name("writer")
    client.produce(topic, 1, partition=1, transaction="open", config={"transactional.id": name})
    hang(client, topic, LONG_AGO)
    yield "transactions", "kafka_transaction_info", {"topics": topic}
    yield "by name", "kafka_transaction_info", {"name": name}
    yield "fence", "kafka_transaction", {"name": name, "state": "fenced"}
    yield "abort", "kafka_transaction", {"topics": topic, "state": "aborted"}


def brokers(client, folder):
    topic = client.create_topic(client.name("orders"), assignment=[[1, 2]])
    yield "move", "kafka_reassignment", {"assignments": [{"topic": topic, "partition": 0, "replicas": [3, 1]}]}
    yield "elect", "kafka_leader_election", {"topics": topic}
    include = ["api_versions", "features", "quorum", "log_dirs", "reassignments", "client_instance_id"]
    yield "cluster", "kafka_cluster_info", {"include": include}
    # The cluster is shared, so these three find nothing to change.
    yield "feature", "kafka_feature", {"features": {"group.version": 1}}
    yield "voter", "kafka_quorum_voter", {"id": 99, "state": "absent"}
    yield "broker", "kafka_broker", {"ids": 99, "state": "absent"}


SCENARIOS = {
    topics: "kafka",
    backups: "kafka",
    clients: "kafka",
    transactions: "kafka",
    brokers: "three_brokers",
}
