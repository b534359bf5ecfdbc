"""MIT Kerberos on loopback, with keytabs for `kafka/localhost` and `app`."""

from __future__ import annotations

import functools
import importlib.util
import os
import re
import shutil
import socket
import subprocess

from tests.localkafka.ports import LOOPBACK, free_port
from tests.localkafka.processes import Server

from .waiting import eventually

REALM = "EXAMPLE.COM"
_PATH = os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin"])
_PRINCIPALS = {"kafka": "kafka/localhost", "app": "app", "brief": "-maxlife 4s brief"}


def why_not():
    """What this machine lacks for a Kerberos test, or None."""
    if not all(shutil.which(program, path=_PATH) for program in ("krb5kdc", "kdb5_util", "kadmin.local")):
        return "needs a KDC: apt-get install krb5-kdc krb5-admin-server"
    if not importlib.util.find_spec("gssapi"):
        return "needs gssapi: apt-get install libkrb5-dev, then uv sync --group kerberos"
    if not full_java():
        return "needs a Java with jdk.security.jgss for the broker: apt-get install default-jre-headless"
    return None


@functools.cache
def full_java():
    """The Java that the other brokers run on lacks the module for SASL GSSAPI."""
    java = shutil.which("java")
    modules = subprocess.run([java, "--list-modules"], capture_output=True, text=True).stdout if java else ""
    found = re.search(r"jdk\.security\.jgss@(\d+)", modules)
    return java if found and int(found[1]) >= 17 else None


class Kdc:
    def __init__(self, folder):
        self.folder, self.config = folder, folder / "krb5.conf"
        self.environment = {
            "KRB5_CONFIG": str(self.config),
            "KRB5CCNAME": f"FILE:{folder}/no-tickets",
            "KRB5_CLIENT_KTNAME": f"FILE:{folder}/no-keytab",
        }

    def keytab(self, name):
        return str(self.folder / f"{name}.keytab")

    def start(self):
        environment = {"PATH": _PATH, "KRB5_KDC_PROFILE": str(self.folder / "kdc.conf"), **self.environment}
        if not self.folder.exists():
            self._create(environment)
        server = Server(self.folder)
        if not server.process:
            server.spawn([shutil.which("krb5kdc", path=_PATH), "-n"], environment)
            eventually(self._listens)
        return self

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, int((self.folder / "port").read_text()))) == 0

    def _create(self, environment):
        self.folder.mkdir(parents=True)
        (self.folder / "port").write_text(str(port := free_port()))
        self.config.write_text(
            f"[libdefaults]\ndefault_realm = {REALM}\ndns_lookup_kdc = false\ndns_lookup_realm = false\n"
            'dns_canonicalize_hostname = false\nrdns = false\nqualify_shortname = ""\nudp_preference_limit = 1\n'
            f"[realms]\n{REALM} = {{\nkdc = {LOOPBACK}:{port}\n}}\n[domain_realm]\nlocalhost = {REALM}\n"
        )
        (self.folder / "kdc.conf").write_text(
            f"[kdcdefaults]\nkdc_listen = {LOOPBACK}:{port}\nkdc_tcp_listen = {LOOPBACK}:{port}\n"
            f"[realms]\n{REALM} = {{\ndatabase_name = {self.folder}/principals\nkey_stash_file = {self.folder}/stash\n"
            f"acl_file = {self.folder}/acl\n}}\n[logging]\ndefault = STDERR\n"
        )
        queries = "".join(
            f"addprinc -randkey {spec}\nktadd -k {self.keytab(name)} {spec.split()[-1]}\n"
            for name, spec in _PRINCIPALS.items()
        )
        for command, stdin in (
            (["kdb5_util", "create", "-s", "-P", "only-for-tests"], ""),
            (["kadmin.local"], queries),
        ):
            subprocess.run(command, input=stdin, text=True, env=environment, check=True, capture_output=True)
