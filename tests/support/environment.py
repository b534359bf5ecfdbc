"""The environment that code under test gets."""

from __future__ import annotations

import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COLLECTIONS = ROOT / ".dev"
UTILS = "ansible_collections.failsafe.kafka.plugins.module_utils"
# Whatever could point a test at somebody's real cluster or cloud account.
FOREIGN = ("KAFKA_", "AWS_", "AZURE_", "GOOGLE_", "ANSIBLE_")


def clean_environment(extra=None):
    """This process's environment without foreign settings, plus `extra`, where None removes a variable."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(FOREIGN)}
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), environment.get("PATH", os.defpath)])
    environment["AWS_EC2_METADATA_DISABLED"] = "true"
    # Without bytecode, every process would compile every import anew.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    environment.update(extra or {})
    return {name: str(value) for name, value in environment.items() if value is not None}


def as_variables(connection):
    """Module options as the KAFKA_* variables that mean the same."""
    return {f"KAFKA_{name.upper()}": str(value) for name, value in connection.items()}
