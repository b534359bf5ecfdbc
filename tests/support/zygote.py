"""A process that has imported Ansible, and forks to run a module as Ansible's own wrapper would.

It never imports the collection, so each task starts from the code as it is on disk.
"""

from __future__ import annotations

import gc
import importlib
import os
import pickle
import runpy
import signal
import socket
import sys

from ansible.module_utils import basic

PRELOADED = ("concurrent.futures.thread", "dataclasses", "decimal", "difflib", "hashlib", "logging", "ssl", "uuid")


def serve(control):
    """Fork for each job sent. Returns the job's file in the child, and None at the end."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(control, 1, 4)[1]:
        job, status, stdout, stderr = descriptors
        if os.fork() == 0:
            control.close()
            fork_and_report(status)
            os.dup2(stdout, 1)
            os.dup2(stderr, 2)
            for descriptor in (status, stdout, stderr):
                os.close(descriptor)
            return os.fdopen(job, "rb")
        for descriptor in descriptors:
            os.close(descriptor)
    return None


def fork_and_report(status):
    """Return in a child, while this process stays behind to tell its pid and then its exit code."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if pid := os.fork():
        try:
            os.write(status, b"%d\n" % pid)
            os.write(status, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        finally:
            os._exit(0)
    signal.signal(signal.SIGINT, signal.default_int_handler)


def run(job):
    with job:
        module, arguments, environment, directory, hook = pickle.load(job)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(directory)
    basic._ANSIBLE_ARGS, basic._ANSIBLE_PROFILE = arguments, "legacy"
    if hook := pickle.loads(hook):
        hook()
    runpy.run_module(module, run_name="__main__", alter_sys=True)
    sys.exit("The module ended without a result")


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for name in PRELOADED:
        importlib.import_module(name)
    gc.freeze()
    if job_file := serve(socket.socket(fileno=int(sys.argv[1]))):
        run(job_file)
