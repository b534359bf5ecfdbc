"""Noticing that nobody is waiting for the task any more."""

from __future__ import annotations

import os
import select
import signal
import threading

from .._runtime.cancellation import Cancellation
from .._runtime.variables import OWN_GROUP_VARIABLE

_STDOUT = 1


def watch_for_cancel() -> Cancellation:
    """Ctrl-C and the action plugin send a signal; a task `timeout:` or a lost SSH session only closes our output."""
    if os.environ.get(OWN_GROUP_VARIABLE):
        os.setpgid(0, 0)
    cancellation = Cancellation()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, frame: cancellation.request())
    threading.Thread(target=_cancel_when_output_closes, args=(threading.get_ident(),), daemon=True).start()
    return cancellation


def _cancel_when_output_closes(main_thread: int) -> None:
    poller = select.poll()
    poller.register(_STDOUT, 0)
    if any(event & (select.POLLERR | select.POLLHUP) for _descriptor, event in poller.poll()):
        signal.pthread_kill(main_thread, signal.SIGTERM)
