"""The Java system properties in KAFKA_OPTS, on which Kafka's own tools fall back."""

from __future__ import annotations

import re
from collections.abc import Mapping

from .._errors import InputError
from .._options.files import read_text

VARIABLE = "KAFKA_OPTS"
JAAS_FILE, KERBEROS_FILE = "java.security.auth.login.config", "java.security.krb5.conf"
TRUST_STORE_KEYS = {
    "javax.net.ssl.trustStore": "ssl.truststore.location",
    "javax.net.ssl.trustStorePassword": "ssl.truststore.password",
}
_SECTION = "KafkaClient"
_QUOTED = r""""(?:[^"\\\r\n]|\\.)*+"|'(?:[^'\\\r\n]|\\.)*+'"""


def system_properties(environ: Mapping[str, str]) -> dict[str, str]:
    """Kafka's scripts split the variable at spaces, and take no quotes off."""
    found = (re.fullmatch(r"-D([^=]+)=(.*)", word) for word in environ.get(VARIABLE, "").split())
    return {each[1]: each[2] for each in found if each}


def client_login(location: str, properties: Mapping[str, str]) -> tuple[str, str]:
    """The KafkaClient section of a JAAS file, as sasl.jaas.config would have it, and a label for errors."""
    # A second = tells Java to use this file alone.
    path = re.sub(r"^=?(file:(//)?)?", "", location)
    label = f"the JAAS file {path}, which {VARIABLE} names"
    text = re.sub(rf"(?s)({_QUOTED})|//[^\r\n]*|/\*.*?\*/", lambda found: found[1] or " ", read_text(path, label, 1))
    sections = {
        name.strip('"'): body
        for name, body in re.findall(rf'(?<![\w"])([\w".-]+)\s*\{{((?:{_QUOTED}|[^{{}}"])*+)\}}', text)
    }
    if _SECTION not in sections:
        raise InputError(
            f"There is no {_SECTION} section in {label}. Add one, or set sasl.jaas.config in client_properties"
        )

    def expanded(reference: re.Match[str]) -> str:
        if reference[1] not in properties:
            raise InputError(f"In {label}, ${{{reference[1][:60]}}} is not set. Set it with -D, or write the value out")
        return properties[reference[1]]

    return re.sub(r"\$\{([^}]*)\}", expanded, sections[_SECTION]), f"{_SECTION} in {label},"
