"""A zygote that has also imported the collection and built its codecs, which is most of what a small task costs."""

from __future__ import annotations

import atexit
import contextlib
import gc
import importlib
import io
import os
import signal
import socket
import sys

from ansible.module_utils import basic

from tests.support import zygote
from tests.support.environment import ROOT

UTILS = "ansible_collections.failsafe.kafka.plugins.module_utils"


def warm_up():
    folder = ROOT / "plugins/module_utils"
    names = (".".join(path.relative_to(folder).with_suffix("").parts) for path in sorted(folder.rglob("[!_]*.py")))
    modules = [importlib.import_module(f"{UTILS}.{name}") for name in names if "security" not in name]
    protocol = importlib.import_module(f"{UTILS}._protocol.messages")
    for api in {value for module in modules for value in vars(module).values() if isinstance(value, protocol.Api)}:
        protocol.encode_request(api._replace(encode=None), api.newest, {}, 0, "")
        empty = protocol._message_class(api, "Response")(version=api.newest)
        type(empty).decode(empty.encode(), version=api.newest)
    for name in ("errors", "record.memory_records", "record.default_records"):
        protocol.kafka_python(name)
    for name in (*zygote.PRELOADED, "tests.faults.hooks", "tests.support.backups"):
        importlib.import_module(name)
    _warm_up_ansible()


def _warm_up_ansible():
    """AnsibleModule imports and compiles much on first use."""
    basic._ANSIBLE_ARGS, basic._ANSIBLE_PROFILE = b'{"ANSIBLE_MODULE_ARGS": {"_ansible_no_log": true}}', "legacy"
    with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(SystemExit):
        basic.AnsibleModule({}).exit_json()


def run_and_leave(job):
    """Tearing down so many modules would take longer than the task."""
    try:
        zygote.run(job)
    except SystemExit as end:
        atexit._run_exitfuncs()
        sys.stdout.flush()
        os._exit(int(bool(end.code)))


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warm_up()
    gc.freeze()
    if job_file := zygote.serve(socket.socket(fileno=int(sys.argv[1]))):
        run_and_leave(job_file)
