"""The debug log, and waiting out a limit on logins."""

import re

import pytest

from tests.support.proxy import FETCH, Proxy
from tests.support.users import Login


@pytest.fixture
def limited(kafka):
    """A login by way of a proxy."""
    with Proxy(kafka.port(1, "SASL")) as proxy:
        proxy.connection = {**Login(kafka, "admin").connection, **proxy.connection}
        yield proxy


def test_the_log_has_requests_errors_and_retries_but_no_record(client, proxy, run_module, tmp_path):
    topic, log = client.create_topic(), tmp_path / "debug.log"
    client.produce(topic, [{"key": "a-private-key", "value": "a-private-value"}])
    proxy.cut_reply(FETCH)
    run_module.ok("kafka_records_info", {"topics": topic}, cluster=proxy, env={"KAFKA_DEBUG_LOG": log})
    run_module.ok("kafka_topic", {"name": client.name(), "state": "absent"}, env={"KAFKA_DEBUG_LOG": log})
    text = log.read_text()
    assert re.search(rf"Fetch v\d+ to {proxy.address}: no reply", text)
    assert "Fetch: retry 1 after NETWORK_EXCEPTION x1" in text
    assert re.search(rf"Fetch v\d+ to {proxy.address}: ok in \d+ ms", text)
    assert re.search(r"Metadata v\d+ to .*: UNKNOWN_TOPIC_OR_PARTITION x1", text)
    assert "a-private" not in text


def test_a_log_that_cannot_be_written_is_named(run_module, tmp_path):
    run_module.fail("kafka_cluster_info", env={"KAFKA_DEBUG_LOG": tmp_path}, match="KAFKA_DEBUG_LOG must name a file")


def test_a_limit_on_logins_is_waited_out_and_no_password_is_logged(limited, run_module, tmp_path):
    limited.logins_to_refuse, log = 2, tmp_path / "debug.log"
    run_module.ok("kafka_cluster_info", cluster=limited, env={"KAFKA_DEBUG_LOG": log})
    assert "retry 2 after its rate limit" in log.read_text()
    assert limited.connection["sasl_password"] not in log.read_text()


def test_a_lasting_limit_on_logins_is_not_called_a_wrong_password(limited, run_module):
    limited.logins_to_refuse = 1000
    run_module.fail("kafka_cluster_info", {"timeout": 1}, cluster=limited, match="limits the rate of logins")
