"""Sample properties files log in to a real broker, with only its address put in."""

from __future__ import annotations

import re
import shutil

import pytest

from tests.support.environment import ROOT

SAMPLES = ROOT / "tests" / "samples" / "client-properties"


@pytest.fixture
def sample(secured, tmp_path):
    """sample(name, listener) gives options. Relative paths are found beside the file."""
    (tmp_path / "stores").symlink_to(secured.stores)
    shutil.copy(SAMPLES / "provider-secrets.txt", tmp_path)

    def options(name, listener, more=""):
        servers = f"bootstrap.servers={secured.options(listener)['bootstrap_servers']}"
        content = re.sub(rb"bootstrap\.servers=\S+", servers.encode(), (SAMPLES / f"{name}.properties").read_bytes())
        (tmp_path / "client.properties").write_bytes(content + b"\n" + more.encode())
        return {"client_properties": str(tmp_path / "client.properties")}

    return options


@pytest.mark.parametrize(
    ("name", "listener", "principal"),
    [
        ("aiven", "MUTUAL", "CN=client"),
        ("jks-key-password", "MUTUAL", "CN=client"),
        ("pem-files", "MUTUAL", "CN=client"),
        ("strimzi-scram", "SASL", "app"),
        ("provider", "CLEAR", "app"),
        ("bom", "CLEAR", "app"),
        ("librdkafka", "CLEAR", "app"),
    ],
)
def test_logs_in(connect, principal_of, sample, name, listener, principal):
    assert principal_of(connect(sample(name, listener))) == principal


def test_a_wrong_password_is_traced_to_its_line(refusal, sample):
    wrong = 'sasl.jaas.config=PlainLoginModule required username="app" password="wrong";'
    message = refusal(sample("bom", "CLEAR", wrong))
    assert re.search(r"Check that name and password of sasl.jaas.config \(\S+client.properties, line \d+\)", message)


def test_pem_inline(secured, connect, principal_of, tmp_path):
    files = {
        "ssl.keystore.key": "client.key",
        "ssl.keystore.certificate.chain": "client.crt",
        "ssl.truststore.certificates": "ca.pem",
    }
    lines = [f"bootstrap.servers={secured.servers('MUTUAL')}", "security.protocol=SSL", "ssl.keystore.type=PEM"]
    lines += [key + "=" + " \\\n".join((secured.stores / name).read_text().splitlines()) for key, name in files.items()]
    (tmp_path / "inline.properties").write_text("\n".join(lines))
    assert principal_of(connect({"client_properties": str(tmp_path / "inline.properties")})) == "CN=client"


def test_an_empty_algorithm_spares_the_host_name_check_only(secured, connect, refusal, sample):
    assert connect(sample("jks-key-password", "MISNAMED")).id == secured.cluster_id
    assert "is not for the host name" in refusal(sample("aiven", "MISNAMED"))
    other = "ssl.truststore.location=stores/other-ca.pem"
    assert "unknown certificate authority" in refusal(sample("jks-key-password", "TLS", other))


def test_store_passwords_are_asked_for_and_checked(refusal, sample):
    assert "needs a password. Set ssl.truststore.password" in refusal(sample("p12-trust-no-password", "TLS"))
    assert "does not open with ssl.truststore.password" in refusal(sample("aiven", "TLS", "ssl.truststore.password=x"))


def test_an_option_replaces_the_files_whole_identity(secured, refusal, sample):
    options = {**sample("aiven", "MUTUAL"), "client_cert": secured.file("stranger.pem")}
    assert "does not accept the client certificate CN=stranger" in refusal(options)


@pytest.mark.parametrize("name", ["oauth", "strimzi-oauth"])
def test_oauth(secured, connect, principal_of, sample, endpoint, name):
    options = {**sample(name, "SASL"), "oauth_token_url": endpoint.url, "ca_path": secured.file("ca.pem")}
    assert principal_of(connect(options)) == "app"


def test_kerberos(secured, connect, principal_of, sample, kerberos, tmp_path):
    shutil.copy(kerberos["sasl_kerberos_keytab"], tmp_path)
    options = sample("kerberos", "SASL", "security.protocol=SASL_SSL\nssl.truststore.location=stores/trust.jks")
    assert principal_of(connect(options)) == "app"
