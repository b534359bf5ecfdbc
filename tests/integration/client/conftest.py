"""The secured broker, and a cheap way to connect to it."""

from __future__ import annotations

import contextlib
import socket

import pytest
from ansible_collections.failsafe.kafka.plugins.module_utils._client.cluster import Cluster
from ansible_collections.failsafe.kafka.plugins.module_utils._client.settings import resolve_settings
from ansible_collections.failsafe.kafka.plugins.module_utils._errors import TaskError
from ansible_collections.failsafe.kafka.plugins.module_utils._protocol.failures import LoginRefused
from ansible_collections.failsafe.kafka.plugins.module_utils._protocol.messages import Api
from ansible_collections.failsafe.kafka.plugins.module_utils._protocol.schemas import Schema

from tests.localkafka.downloads import version_tuple
from tests.support import kdc, shared
from tests.support.secured import Secured
from tests.support.token_endpoint import CLIENT_ID, CLIENT_SECRET, TokenEndpoint
from tests.support.waiting import eventually

CREATE_TOKEN = Schema(
    38,
    "renewers:[]{principal_type:string principal_name:string} max_lifetime_ms:int64",
    "error_code:int16 principal_type:string principal_name:string issued:int64 expires:int64 ends:int64 "
    "token_id:string hmac:bytes throttle_time_ms:int32",
)


def has_ipv6():
    with contextlib.suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
        return True
    return False


@pytest.fixture(scope="session")
def secured():
    if version_tuple(shared.VERSION) < (3, 9):
        pytest.skip("the secured broker is set up for KRaft")
    return Secured(ipv6=has_ipv6()).start()


@pytest.fixture
def connect():
    """connect(options) gives a Cluster that has reached its broker at the advertised address too."""
    with contextlib.ExitStack() as stack:

        def open_cluster(options, environ=None):
            cluster = Cluster(resolve_settings(options, environ or {}, print))
            stack.callback(cluster.close)
            cluster.refresh(1)
            return cluster

        yield open_cluster


@pytest.fixture
def once_known(connect):
    """The same for new credentials, which take a moment to reach the broker."""

    def attempt(options):
        with contextlib.suppress(LoginRefused):
            return connect(options)

    return lambda options: eventually(lambda: attempt(options))


@pytest.fixture
def refusal(connect):
    """refusal(options) gives the message of a connection that must fail."""

    def message(options):
        with pytest.raises(TaskError) as caught:
            connect(options)
        return str(caught.value)

    return message


@pytest.fixture
def endpoint(secured):
    with TokenEndpoint(secured.stores) as server:
        yield server


@pytest.fixture
def oauth(endpoint):
    return {
        "sasl_mechanism": "OAUTHBEARER",
        "oauth_token_url": endpoint.url,
        "oauth_client_id": CLIENT_ID,
        "oauth_client_secret": CLIENT_SECRET,
    }


@pytest.fixture
def kerberos(secured, monkeypatch):
    if reason := kdc.why_not():
        pytest.skip(reason)
    for name, value in secured.kdc.environment.items():
        monkeypatch.setenv(name, value)
    return {"sasl_mechanism": "GSSAPI", "sasl_kerberos_keytab": secured.kdc.keytab("app")}


@pytest.fixture
def delegation_token_of():
    def create(cluster):
        api = Api("CreateDelegationToken", 2, 2, schema=CREATE_TOKEN)
        token = cluster.ask(api, {"renewers": [], "max_lifetime_ms": 600_000})
        assert token.error_code == 0
        return token

    return create


@pytest.fixture
def principal_of(delegation_token_of):
    """Who the broker takes the caller for: the owner of a token that it asks for."""
    return lambda cluster: delegation_token_of(cluster).principal_name
