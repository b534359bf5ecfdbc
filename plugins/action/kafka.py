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
from contextlib import contextmanager
from typing import IO, Any

from ansible.plugins.action.normal import ActionModule as NormalAction

from ..module_utils._task.in_place import MODULE_VARIABLE
from ..module_utils._task.progress_file import PROGRESS_VARIABLE

_SECONDS_BETWEEN_LOOKS = 0.2
_SAFEGUARDS = ("approved_plan", "backup_to", "require_idle")
_SCOPES = (("topics", "topic", "pattern"), ("partition_ids",))


def _null_as_empty(args: dict[str, Any]) -> None:
    """A module cannot tell null from left out, which would drop a safeguard or widen a removal without a word."""
    families = [*((option,) for option in _SAFEGUARDS), *(_SCOPES if args.get("state") == "absent" else ())]
    for family in families:
        given = [option for option in family if option in args]
        if all(args[option] is None for option in given):
            args.update(dict.fromkeys(given, ""))


class ActionModule(NormalAction):
    _in_place = False

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> Any:
        task_vars = task_vars or {}
        _null_as_empty(self._task.args)
        local = self._connection.transport == "local"
        if local:
            self._prefer_our_own_python(task_vars)
        if self._task.async_val:
            return self._run_module(tmp, task_vars)
        with tempfile.NamedTemporaryFile("r", encoding="utf-8", prefix="failsafe-kafka-") as progress:
            environment = self._task.environment
            if local:
                given = environment if isinstance(environment, list) else [environment]
                ours = {PROGRESS_VARIABLE: progress.name, MODULE_VARIABLE: self._module_file()}
                self._task.environment = [*given, ours]
                # Another user may not be able to read the collection.
                self._in_place = not self._connection.become
            try:
                with self._watching(progress, task_vars.get("inventory_hostname", "")):
                    return self._run_module(tmp, task_vars)
            finally:
                self._task.environment = environment

    def _run_module(self, tmp: str | None, task_vars: dict[str, Any]) -> Any:
        run: Callable[..., Any] = super().run
        return run(tmp, task_vars)

    def _module_file(self) -> str:
        loader = self._shared_loader_obj.module_loader
        return str(loader.find_plugin(self._task.action, collection_list=self._task.collections))

    def _execute_module(self, module_name: str | None = None, *args: Any, **options: Any) -> Any:
        execute: Callable[..., Any] = super()._execute_module
        return execute("failsafe.kafka._in_place" if self._in_place else module_name, *args, **options)

    def _update_module_args(self, module_name: str, *args: Any, **options: Any) -> None:
        """Ansible's messages name the task's own module."""
        update: Callable[..., Any] = super()._update_module_args
        update(self._task.action if self._in_place else module_name, *args, **options)

    def _prefer_our_own_python(self, task_vars: dict[str, Any]) -> None:
        """Discovery would take the newest Python on PATH, not the one beside Ansible that has our libraries."""
        delegated = task_vars.get("ansible_delegated_vars", {}).get(self._task.delegate_to)
        (task_vars if delegated is None else delegated).setdefault("ansible_python_interpreter", sys.executable)

    @contextmanager
    def _watching(self, progress: IO[str], host: str) -> Iterator[None]:
        ended = threading.Event()
        playbook = os.getppid()

        def watch() -> None:
            while not ended.wait(_SECONDS_BETWEEN_LOOKS):
                # An ansible-runner cancel kills the playbook but not this worker, whose group holds the module.
                if os.getppid() != playbook:
                    os.killpg(os.getpid(), signal.SIGTERM)
                    return
                for line in progress.readlines():
                    self._display.display(f"[{host}] {line.rstrip()}")

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            ended.set()
            watcher.join()
