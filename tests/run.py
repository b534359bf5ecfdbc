"""The test command. Without arguments it runs every stage that CI runs."""

from __future__ import annotations

import argparse
import shlex
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from tests.localkafka.class_archive import make_class_archive
from tests.localkafka.downloads import CACHE
from tests.localkafka.settings import NEWEST
from tests.support import shared
from tests.support.checkout import uv
from tests.support.environment import ROOT, clean_environment

# A file stays on one worker, so that a server which its tests share starts once.
PYTEST = "pytest -q -n 2 --dist loadfile"
# The oldest and the newest that the README claims.
ANSIBLE_ON_PYTHON = {"3.11": "2.19", "3.14": "2.22"}
ONLY_ZOOKEEPER = (
    "tests/integration/zookeeper",
    "tests/integration/client/test_diagnosis.py::test_zookeeper_and_a_broker_older_than_2_8",
)
FOLDERS = ("unit", "integration", "install", "faults")


@dataclass
class Stage:
    name: str
    command: str
    env: dict = field(default_factory=dict)
    seconds: float = 0
    passed: bool = False
    last_line: str = ""

    def run(self, live):
        """A `live` stage shows its output as it comes; the others show it if they fail."""
        started, lines = time.monotonic(), []
        if live:
            print(f"\n== {self.name}: {self.command}", flush=True)
        with subprocess.Popen(
            shlex.split(self.command),
            cwd=ROOT,
            env=clean_environment(self.env),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        ) as process:
            for line in process.stdout:
                lines.append(line)
                if live:
                    print(line, end="", flush=True)
        self.seconds, self.passed = time.monotonic() - started, process.returncode == 0
        self.last_line = lines[-1].rstrip() if lines else ""
        print(f"{'' if live or self.passed else ''.join(lines)}{self}", flush=True)

    def __str__(self):
        return f"{self.name:<28}{'ok' if self.passed else 'FAILED':<8}{self.seconds:6.0f} s"


STATIC = {
    "sanity": [Stage("ansible-test sanity", "python -m tests.sanity")],
    "ansible-lint": [Stage("ansible-lint", "ansible-lint --nocolor")],
    "mypy": [Stage("mypy --strict", "mypy")],
    "ruff": [Stage("ruff check", "ruff check"), Stage("ruff format", "ruff format --check")],
    "layers": [Stage("import layers", "lint-imports --no-cache", {"PYTHONPATH": ROOT / ".dev"})],
}


def core_on(version, options):
    return Stage(f"core tests on Kafka {version}", f"{PYTEST} -m core {options}", {"FAILSAFE_KAFKA_VERSION": version})


def core_with(python, ansible, options):
    """Each Python has its own environment, outside the checkout."""
    environment = {"UV_PROJECT_ENVIRONMENT": CACHE / f"python-{python}", "VIRTUAL_ENV": None}
    prefix = f"{shlex.quote(uv())} run --frozen --python {python} --with ansible-core=={ansible}.*"
    tests = f"{PYTEST} -m 'core or ansible' {options}"
    return Stage(f"ansible {ansible}, Python {python}", f"{prefix} {tests}", environment)


def pytest_stages(chosen, options):
    stages = [core_on("3.9", options)] if "core" in chosen else []
    if "long" in chosen:
        stages.append(Stage("long tests", f"{PYTEST} -m long {options}"))
    if "zookeeper" in chosen:
        stages += [core_on(version, options) for version in ("3.6", "2.8")]
        stages.append(Stage("no topic ids, and Kafka 2.7", f"{PYTEST} -m long {' '.join(ONLY_ZOOKEEPER)} {options}"))
    if "ansible-versions" in chosen:
        stages += [core_with(python, ansible, options) for python, ansible in ANSIBLE_ON_PYTHON.items()]
    folders = ["tests"] if "tests" in chosen else [f"tests/{name}" for name in FOLDERS if name in chosen]
    if folders:
        stages.append(Stage(f"tests on Kafka {shared.VERSION}", f"{PYTEST} {' '.join(folders)} {options}"))
    return stages


def parse_arguments():
    default = [*STATIC, "core", "tests"]
    known = [*default, "lint", *FOLDERS, "long", "zookeeper", "ansible-versions"]
    parser = argparse.ArgumentParser(
        prog="python -m tests.run", description=__doc__, epilog="Other options go to pytest."
    )
    parser.add_argument("stages", nargs="*", metavar="stage", help=", ".join(known))
    arguments, options = parser.parse_known_args()
    if unknown := set(arguments.stages) - set(known):
        parser.error(f"no such stage: {', '.join(sorted(unknown))}; choose from {', '.join(known)}")
    chosen = set(arguments.stages or default)
    return chosen | (set(STATIC) if "lint" in chosen else set()), shlex.join(options)


def main():
    chosen, options = parse_arguments()
    static = [stage for name, stages in STATIC.items() if name in chosen for stage in stages]
    tests = pytest_stages(chosen, options)
    # The static checks fill the time that the tests spend waiting for brokers.
    with ThreadPoolExecutor(1 if tests else 2) as pool:
        checks = pool.map(lambda stage: stage.run(live=False), static)
        if chosen & {"tests", "integration"}:
            make_class_archive(NEWEST)
        for stage in tests:
            stage.run(live=True)
        list(checks)
    print("", *static, *tests, sep="\n")
    if tests:
        print(next((stage for stage in tests if not stage.passed), tests[-1]).last_line)
    return 0 if all(stage.passed for stage in (*static, *tests)) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
