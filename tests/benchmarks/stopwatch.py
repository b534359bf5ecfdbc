"""Time one command, and take the peak memory of its largest process."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from typing import NamedTuple


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mib: int
    output: str = ""


def timed(command, env):
    """The command must succeed."""
    # A child's peak starts at its parent's size, so a small process stands in between.
    launch = [sys.executable, "-I", "-S", __file__, *map(str, command)]
    done = subprocess.run(launch, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(launch[4:])[:300]} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return Timing(*json.loads(done.stderr.splitlines()[-1]), done.stdout)


def _launch(command):
    started = time.perf_counter()
    _pid, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    seconds = time.perf_counter() - started
    peak_mib = usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    print(f"\n{json.dumps([seconds, usage.ru_utime + usage.ru_stime, peak_mib])}", file=sys.stderr)
    return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(_launch(sys.argv[1:]))
