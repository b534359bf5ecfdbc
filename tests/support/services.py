"""One real Apache Kafka that behaves as any managed service does: a policy plug-in, and a proxy that hides APIs."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from filelock import FileLock
from kafka.protocol.api_key import ApiKey

from tests.localkafka.cluster import Cluster
from tests.localkafka.downloads import cached, java_for, kafka_jars
from tests.localkafka.settings import properties_text

from . import shared
from .environment import ROOT

PLUG_IN = ROOT / "tests/localkafka/ServiceRules.java"


def _compiled_plug_in() -> Path:
    def compile_into(folder):
        # The Java that runs the newer brokers has no compiler; the one that runs the older ones has.
        javac = shutil.which("javac") or java_for("3.6").with_name("javac")
        jars = f"{kafka_jars(shared.VERSION)}/*"
        subprocess.run([javac, "--release", "11", "-proc:none", "-cp", jars, "-d", folder, PLUG_IN], check=True)

    digest = hashlib.sha256(PLUG_IN.read_bytes()).hexdigest()[:12]
    return cached(f"service-rules-{digest}", "the policy plug-in", compile_into)


def _rules_file() -> Path:
    return shared.folder() / f"service-rules-{shared.VERSION}.properties"


def start_imitating_broker() -> Cluster:
    class_path = os.pathsep.join([f"{kafka_jars(shared.VERSION)}/*", str(_compiled_plug_in())])
    properties = {
        **shared.SASL_PROPERTIES,
        "create.topic.policy.class.name": "ServiceRules",
        "alter.config.policy.class.name": "ServiceRules",
        "rules.file": _rules_file(),
        "auto.create.topics.enable": False,
    }
    with FileLock(shared.folder() / f"services-{shared.VERSION}.start"):
        _rules_file().touch()
        return Cluster(
            shared.VERSION,
            folder=shared.folder() / f"services-{shared.VERSION}",
            authorizer=True,
            listeners=shared.LISTENERS,
            properties=properties,
            jvm_args=["-cp", class_path],
        ).start()


def imitate(proxy, service) -> None:
    """`service` is an entry of services.yml. Holding the proxy is what keeps other tests off the broker."""
    proxy.versions = {ApiKey[name].value: versions for name, versions in service.get("versions", {}).items()}
    rules = {
        **{name: ",".join(service[name]) for name in ("create_keys", "alter_keys") if name in service},
        **{name: service.get(name) for name in ("policy_by_steps", "tiered_by_default")},
        **{f"least.{key}": value for key, value in service.get("least", {}).items()},
    }
    _rules_file().write_text(properties_text(rules))
