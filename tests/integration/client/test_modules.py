"""Modules over secured listeners, and what a task without security is spared."""

from __future__ import annotations

import contextlib
import json
import subprocess
import sys

import pytest

from tests.support.environment import COLLECTIONS, ROOT, clean_environment
from tests.support.hooks import WithoutLibrary
from tests.support.modules import MODULES, ModuleRunner, Zygote

# What each module needs in order to read the cluster. A new module that requires options adds them here.
OPTIONS = {
    "kafka_acl": {"principal": "User:*", "operations": "all", "resource_name": "TOPIC"},
    "kafka_backup": {"topics": "TOPIC", "storage": "FOLDER"},
    "kafka_broker": {"id": 9, "state": "absent"},
    "kafka_config": {"resource_type": "cluster", "config": {"max.connections": 5000}},
    "kafka_consumer_group": {"name": "TOPIC", "topics": "TOPIC", "to": "earliest"},
    "kafka_delegation_token": {"owner": "app", "hmac_file": "FOLDER/hmac"},
    "kafka_feature": {"features": {"group.version": 1}},
    "kafka_leader_election": {"topics": "TOPIC"},
    "kafka_protection": {"topics": "TOPIC", "open_cluster": True},
    "kafka_quorum_voter": {"id": 9, "state": "absent"},
    "kafka_quota": {"user": "TOPIC", "quotas": {"producer_byte_rate": "10MiB"}},
    "kafka_reassignment": {"topics": "TOPIC", "replication_factor": 1},
    "kafka_records": {"topics": "TOPIC", "state": "absent", "all": True},
    "kafka_records_info": {"topics": "TOPIC"},
    "kafka_retention": {"topics": "TOPIC", "time": "30d"},
    "kafka_topic": {"name": "TOPIC", "partitions": 2},
    "kafka_transaction": {"topics": "TOPIC", "state": "aborted"},
    "kafka_user": {"name": "TOPIC", "password": "fake-password"},
}
# The first is in test_mechanisms.py, and the others talk to no broker.
ELSEWHERE = {"kafka_restore", "kafka_backup_info", "kafka_storage_key"}


@pytest.mark.parametrize(
    "module", sorted({file.stem for file in (ROOT / "plugins/modules").glob("kafka_*.py")} - ELSEWHERE)
)
def test_every_module_reads_over_tls_and_scram(secured, client_of, run_offline, tmp_path, module):
    text = json.dumps(OPTIONS.get(module, {})).replace("FOLDER", str(tmp_path))
    if "TOPIC" in text:
        text = text.replace("TOPIC", client_of(secured).create_topic())
    login = secured.through("SASL", sasl_mechanism="SCRAM-SHA-512")
    result = run_offline.ok(module, json.loads(text), check=True, cluster=login)
    assert result["requests"]["SaslAuthenticate"] >= 2


@pytest.fixture
def run_cold():
    """The usual runner has imported kafka-python already."""
    with contextlib.closing(Zygote(warm=False)) as zygote, contextlib.closing(ModuleRunner(zygote)) as runner:
        yield runner


def test_names_a_missing_library(secured, run_cold):
    for library, distribution, options in (
        ("kafka.version", "kafka-python", {}),
        ("cryptography", "cryptography", {"client_cert": secured.file("client.p12")}),
        ("gssapi", "gssapi", {"sasl_mechanism": "GSSAPI"}),
        ("aws_msk_iam_sasl_signer", "aws-msk-iam", {"sasl_mechanism": "AWS_MSK_IAM", "aws_region": "eu-west-1"}),
    ):
        login, hook = secured.through("SASL", **options), WithoutLibrary(library)
        result = run_cold.fail("kafka_topic_info", cluster=login, hook=hook, match=f"pip install '{distribution}")
        assert "exception" not in result
        assert "\n" not in result["msg"]


@pytest.mark.parametrize(
    ("listener", "spared"), [("PLAINTEXT", ("._security", "ssl", "cryptography")), ("TLS", ("cryptography",))]
)
def test_a_task_imports_no_more_security_than_it_uses(secured, listener, spared):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", f"{MODULES}.kafka_topic"],
        input=json.dumps(
            {"ANSIBLE_MODULE_ARGS": {**secured.options(listener), "name": "imports", "_ansible_check_mode": True}}
        ),
        env=clean_environment({"PYTHONPATH": COLLECTIONS}),
        capture_output=True,
        text=True,
        check=True,
    )
    imported = [line.rpartition("|")[2].strip() for line in done.stderr.splitlines()]
    assert any(name.endswith("._client.connection") for name in imported)
    assert [name for name in imported if name.endswith(spared)] == []
