"""No part of a URL's credentials reaches a result."""

import pytest
from ansible_collections.failsafe.kafka.plugins.module_utils._storage.masking import credentials_in_urls, masked

from tests.localkafka.ports import LOOPBACK, free_port

KEYS = {"region": "us-east-1", "access_key_id": "an-access-key", "secret_access_key": "a-secret-key"}


@pytest.mark.parametrize("password", ["Qz7", "Qz7%2FXk9Jw", "Qz7@Xk9Jw", "Qz7/Xk9Jw", "Qz7 Xk9", "Qz7#Xk9", "Qz7ü"])
@pytest.mark.parametrize("where", ["endpoint", "proxy_url", "AWS_ENDPOINT_URL"])
def test_the_user_and_password_of_a_server(run_offline, where, password):
    closed = f"{LOOPBACK}:{free_port()}"
    given = {where: f"http://Wm4:{password}@{closed}"}
    options, env = ({}, given) if where.isupper() else ({"endpoint": f"http://{closed}", **given}, {})
    task = {"storage": "s3://bucket/x", "storage_options": {**KEYS, **options}, "timeout": 0.1}
    result = run_offline.fail("kafka_backup_info", task, env=env)
    assert closed in result["msg"] or "percent-encoded" in result["msg"]
    assert [part for part in ("Wm4", "Qz7", "Xk9") if part in str(result)] == []


@pytest.mark.parametrize(
    "url", ["s3://Wm4:Qz7@bucket/x", "s3://Wm4:Qz7/Xk9@bucket", "https://Qz7@host/x", "az://box/x?sig=Qz7"]
)
def test_credentials_in_the_storage_itself_are_refused(run_offline, url):
    options = {**KEYS, "endpoint": f"http://{LOOPBACK}:{free_port()}"}
    result = run_offline.fail("kafka_backup_info", {"storage": url, "storage_options": options}, match="Put cred")
    assert "Qz7" not in str(result)


def test_each_form_that_a_library_may_echo():
    secrets = credentials_in_urls({"HTTPS_PROXY": "me:long%2Fsecret@proxy:3128", "PATH": "a-long:path@x"})
    echo = "long/secret, Basic bWU6bG9uZy9zZWNyZXQ=, socks5://a:b@c@proxy, https://host/x?sig=1 a-long:path"
    assert masked(echo, secrets) == "********, Basic ********, socks5://********@proxy, https://host/x a-long:path"
    assert masked("abfss://box@account.dfs.core.windows.net", ()) == "abfss://box@account.dfs.core.windows.net"
