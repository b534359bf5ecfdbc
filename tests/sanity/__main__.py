"""Run `ansible-test sanity` on what is shipped. Arguments are passed on, such as `--test pylint plugins/modules`."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path

from ansible_test._internal.host_configs import NativePythonConfig
from ansible_test._internal.python_requirements import get_venv_packages

from tests.localkafka.downloads import CACHE
from tests.support.checkout import copy_project
from tests.support.environment import clean_environment

CHECKED = (
    *("plugins", "roles", "playbooks", "meta", "docs", "changelogs", "awx", "galaxy.yml", "README.md", "LICENSE"),
    *("tests/config.yml", "tests/sanity/ignore-*"),
)
# ansible-test fetches get-pip.py from Ansible's own server unless its cache has one. This one needs only PyPI.
GET_PIP = """
import ensurepip, pathlib, runpy, sys
sys.path.insert(0, str(next((pathlib.Path(ensurepip.__file__).parent / "_bundled").glob("pip-*.whl"))))
arguments = [word for word in sys.argv[1:] if word not in ("--no-setuptools", "--no-wheel")]
sys.argv = ["pip", "install", "--ignore-installed", *arguments]
runpy.run_module("pip", run_name="__main__")
"""


def main():
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    home = CACHE / "sanity-home"
    pip = get_venv_packages(NativePythonConfig(version=python))["pip"]
    get_pip = home / ".ansible/test/cache" / f"get_pip_{pip.replace('.', '_')}.py"
    get_pip.parent.mkdir(parents=True, exist_ok=True)
    get_pip.write_text(GET_PIP)
    # A copy outside the checkout: ansible-test refuses linked folders, and skips whatever git ignores.
    with tempfile.TemporaryDirectory() as folder:
        collection = copy_project(Path(folder) / "ansible_collections/failsafe/kafka", *CHECKED)
        words = ["ansible-test", "sanity", "--python", python, "--color", "no", *sys.argv[1:]]
        return subprocess.call(words, cwd=collection, env=clean_environment({"HOME": home}), stdin=subprocess.DEVNULL)


if __name__ == "__main__":
    sys.exit(main())
