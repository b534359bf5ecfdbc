# Copyright: the failsafe.kafka maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Serves every module of the collection: picks the interpreter, relays progress, and passes on a cancel."""

from __future__ import annotations

import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from ansible.errors import AnsibleError
from ansible.plugins.action.normal import ActionModule as NormalAction

from ..module_utils._task.progress_file import PROGRESS_VARIABLE
from ..plugin_utils._unpacked import KNOWN_CORE, unpacked_module

_SECONDS_BETWEEN_LOOKS = 0.2


class ActionModule(NormalAction):
    _in_place_with: str | None = None
    """The interpreter, if the module is to run from where it is installed."""

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> Any:
        task_vars = task_vars or {}
        local = self._connection.transport == "local"
        interpreter = self._prefer_our_own_python(task_vars) if local else None
        if self._task.async_val:
            return self._run_module(tmp, task_vars)
        # Another user may not be able to read the collection.
        if local and KNOWN_CORE and not self._connection.become:
            self._in_place_with = self._named_python(interpreter)
        with ExitStack() as stack:
            progress = stack.enter_context(self._progress_file()) if local else None
            stack.enter_context(self._watching(progress, task_vars.get("inventory_hostname", "")))
            return self._run_module(tmp, task_vars)

    def _run_module(self, tmp: str | None, task_vars: dict[str, Any]) -> Any:
        run: Callable[..., Any] = super().run
        return run(tmp, task_vars)

    def _configure_module(self, module_name: str, module_args: Any, task_vars: Any) -> Any:
        if not self._in_place_with:
            return super()._configure_module(module_name, module_args, task_vars)
        loader = self._shared_loader_obj.module_loader
        module_file = str(loader.find_plugin(module_name, ".py", collection_list=self._task.collections))
        return unpacked_module(module_file, module_args, self._in_place_with), module_file

    def _is_pipelining_enabled(self, module_style: str, wrap_async: bool = False) -> bool:
        return bool(self._in_place_with) or super()._is_pipelining_enabled(module_style, wrap_async)

    def _prefer_our_own_python(self, task_vars: dict[str, Any]) -> object:
        """Discovery would take the newest Python on PATH, not the one beside Ansible that has our libraries."""
        delegated = task_vars.get("ansible_delegated_vars", {}).get(self._task.delegate_to)
        return (task_vars if delegated is None else delegated).setdefault("ansible_python_interpreter", sys.executable)

    def _named_python(self, setting: object) -> str | None:
        """None if the setting leaves the choice to Ansible's discovery."""
        try:
            named = self._templar.template(setting)
        except AnsibleError:  # Such as `omit`. Ansible has its own answer to each.
            return None
        return named.strip() if isinstance(named, str) and not named.strip().startswith("auto") else None

    @contextmanager
    def _progress_file(self) -> Iterator[IO[str]]:
        environment = self._task.environment
        with tempfile.NamedTemporaryFile("r", encoding="utf-8", prefix="failsafe-kafka-") as progress:
            given = environment if isinstance(environment, list) else [environment]
            self._task.environment = [*given, {PROGRESS_VARIABLE: progress.name}]
            try:
                yield progress
            finally:
                self._task.environment = environment

    @contextmanager
    def _watching(self, progress: IO[str] | None, host: str) -> Iterator[None]:
        ended = threading.Event()
        playbook = os.getppid()

        def watch() -> None:
            while not ended.wait(_SECONDS_BETWEEN_LOOKS):
                # An ansible-runner cancel kills the playbook but not this worker, whose group holds the module.
                if os.getppid() != playbook:
                    os.killpg(os.getpid(), signal.SIGTERM)
                    return
                for line in progress.readlines() if progress else ():
                    self._display.display(f"[{host}] {line.rstrip()}")

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            ended.set()
            watcher.join()
