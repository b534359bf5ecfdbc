"""Run the real ansible-playbook."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import textwrap
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import yaml

from .environment import ROOT, as_variables, clean_environment
from .modules import DEFAULT


@dataclass
class Run:
    """A finished playbook. `run["name"]` is the last result of the task so named; `run[0]` is the first result."""

    returncode: int
    output: str
    tasks: list[dict]
    """Each has `name`, `action` and `result`."""
    stats: dict
    """What `set_stats` published."""

    @property
    def results(self):
        return [task["result"] for task in self.tasks]

    @property
    def changed(self):
        return any(result["changed"] for result in self.results)

    @property
    def failed(self):
        return self.returncode != 0

    def of(self, module):
        """The results of the tasks that ran this module."""
        ran = (task for task in self.tasks if not task["result"]["skipped"])
        return [task["result"] for task in ran if task["action"].rpartition(".")[2] == module]

    def __getitem__(self, key):
        return self.results[key] if isinstance(key, int) else {t["name"]: t["result"] for t in self.tasks}[key]


class RunningPlaybook:
    def __init__(self, process, folder):
        self.process, self.pid, self._folder = process, process.pid, folder

    @property
    def output(self):
        return (self._folder / "output").read_text()

    def wait(self, timeout=280):
        self.process.wait(timeout)
        file = self._folder / "results"
        entries = [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []
        stats = next((entry["stats"] for entry in entries if "stats" in entry), {})
        return Run(self.process.returncode, self.output, [entry for entry in entries if "result" in entry], stats)


class PlaybookRunner:
    """The `playbook` fixture."""

    def __init__(self, folder, cluster=None):
        self._folder, self._cluster, self._started = folder, cluster, []

    def start(self, source, *, check=False, diff=True, extra_vars=None, cluster=DEFAULT, env=None, args=()):
        """`source` is tasks or plays (a list, or YAML text), a playbook's path, or its full name."""
        cluster = self._cluster if cluster is DEFAULT else cluster
        connection = cluster.connection if cluster else {}
        folder = Path(tempfile.mkdtemp(prefix="playbook-", dir=self._folder))
        target, connected = _write(source, connection, folder)
        (folder / "vars.yml").write_text(as_awx_writes(extra_vars or {}))
        environment = {
            "ANSIBLE_CONFIG": ROOT / "ansible.cfg",
            "ANSIBLE_CALLBACK_PLUGINS": Path(__file__).parent / "callbacks",
            "ANSIBLE_NOCOLOR": 1,
            "FAILSAFE_RESULTS_FILE": folder / "results",
            **({} if connected else as_variables(connection)),
            **(env or {}),
        }
        flags = [*(["--check"] if check else []), *(["--diff"] if diff else []), *map(str, args)]
        with (folder / "output").open("w") as output:
            process = subprocess.Popen(
                ["ansible-playbook", str(target), "-e", f"@{folder / 'vars.yml'}", *flags],
                cwd=ROOT,
                env=clean_environment(environment),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        self._started.append(process)
        return RunningPlaybook(process, folder)

    def __call__(self, source, **options):
        return self.start(source, **options).wait()

    def ok(self, source, **options):
        run = self(source, **options)
        assert not run.failed, run.output
        return run

    def fail(self, source, match="", **options):
        """A run that must fail, with `match` (plain text, however it is wrapped) in its output."""
        run = self(source, **options)
        assert run.failed, run.output
        assert " ".join(match.split()) in " ".join(run.output.split()), run.output
        return run

    def close(self):
        for process in self._started:
            process.terminate()
            process.wait()


def core_version():
    return tuple(map(int, version("ansible-core").split(".")[:2]))


def _write(source, connection, folder):
    """What to hand to ansible-playbook, and whether it has the connection in its `module_defaults`."""
    if isinstance(source, Path) or (isinstance(source, str) and "\n" not in source):
        return source, False
    text = textwrap.dedent(source) if isinstance(source, str) else _as_yaml(source)
    given = folder / "given.yml"
    given.write_text(text)
    if any(key.endswith(("hosts", "import_playbook")) for key in yaml.load(text, yaml.BaseLoader)[0]):
        return given, False
    play = {
        "hosts": "localhost",
        "gather_facts": False,
        "module_defaults": {"group/failsafe.kafka.all": connection},
        "tasks": [{"ansible.builtin.import_tasks": str(given)}],
    }
    (folder / "play.yml").write_text(_as_yaml([play]))
    return folder / "play.yml", True


class _AwxDumper(yaml.SafeDumper):
    def represent_str(self, data):
        return self.represent_scalar("!unsafe", data, style="'")


_AwxDumper.add_representer(str, _AwxDumper.represent_str)


def as_awx_writes(variables):
    """Every text of a launch variable or an artifact is marked !unsafe, keys too. Newer cores then type it again."""
    return yaml.dump(json.loads(json.dumps(variables, default=os.fspath)), Dumper=_AwxDumper)


def _as_yaml(data):
    return yaml.safe_dump(json.loads(json.dumps(data, default=os.fspath)), sort_keys=False)
