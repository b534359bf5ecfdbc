"""An Ansible callback that writes each task's result as a line of JSON, for the `playbook` fixture."""

from __future__ import annotations

import json
import os
from pathlib import Path

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "notification"
    CALLBACK_NAME = "record_results"

    def _write(self, entry):
        with Path(os.environ["FAILSAFE_RESULTS_FILE"]).open("a") as file:
            print(json.dumps(entry, default=str), file=file)

    def _record(self, outcome, **status):
        # These have had public names since ansible-core 2.19.
        newer = hasattr(outcome, "result")
        task, values = (outcome.task, outcome.result) if newer else (outcome._task, outcome._result)
        result = {"changed": False, "failed": False, "skipped": False, **values, **status}
        result["warnings"] = (
            [warning.event.msg for warning in outcome.warnings] if newer else values.get("warnings", [])
        )
        self._write({"name": task.name or task.action, "action": task.action, "result": result})

    def v2_runner_on_ok(self, result):
        self._record(result)

    def v2_runner_on_failed(self, result, ignore_errors=False):
        self._record(result, failed=True)

    def v2_runner_on_unreachable(self, result):
        self._record(result, failed=True)

    def v2_runner_on_skipped(self, result):
        self._record(result, skipped=True)

    def v2_playbook_on_stats(self, stats):
        self._write({"stats": stats.custom.get("_run", {})})
