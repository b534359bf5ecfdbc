"""A running module has no channel to Ansible, so it appends lines to a file that the action plugin follows."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import suppress

from .._runtime.variables import PROGRESS_VARIABLE


def progress_writer(environ: Mapping[str, str]) -> Callable[[str], None]:
    path = environ.get(PROGRESS_VARIABLE)

    def say(line: str) -> None:
        # Under `become` the file may be closed to us, and after a cancel it is gone. Neither must stop the work.
        with suppress(OSError):
            if path:
                descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
                try:
                    os.write(descriptor, f"{line}\n".encode())
                finally:
                    os.close(descriptor)

    return say
