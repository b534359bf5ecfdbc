"""Servers that any process can find again by their folder, and folders that never outlive their owner."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

PID_FILE = "server.pid"
MEMORY_DISK = Path("/dev/shm")
ROOM_NEEDED = 4 * 2**30


class Server:
    """One background process, known by the pid file in its folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.log_file = folder / "server.log"

    def spawn(self, command: Sequence[str], env: Mapping[str, str] | None = None) -> None:
        with self.log_file.open("ab") as log:
            # Its own session, so that Ctrl-C reaches the owner only, which then cleans up in order.
            process = psutil.Popen(
                command, cwd=self.folder, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                start_new_session=True,
            )  # fmt: skip
        (self.folder / PID_FILE).write_text(str(process.pid))

    @property
    def process(self) -> psutil.Process | None:
        """The live process. Its working folder tells it from a stranger that has inherited the pid."""
        with contextlib.suppress(OSError, ValueError, psutil.Error):
            process = psutil.Process(int((self.folder / PID_FILE).read_text()))
            if Path(process.cwd()) == self.folder.resolve():
                return process
        return None

    def send(self, number: signal.Signals) -> None:
        if process := self.process:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def end(self, number: signal.Signals = signal.SIGKILL, timeout: float = 90) -> None:
        process = self.process
        self.send(number)
        self.send(signal.SIGCONT)
        deadline = time.monotonic() + timeout
        with contextlib.suppress(psutil.NoSuchProcess):
            # The main thread turns zombie first, while the others still hold the ports and file locks.
            while process and (process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1):
                if time.monotonic() > deadline:
                    process.kill()
                time.sleep(0.02)

    def log(self) -> str:
        return self.log_file.read_text(errors="replace") if self.log_file.exists() else ""


def scratch_root() -> Path:
    """Memory if there is room, since nothing here has to survive a reboot."""
    roomy = MEMORY_DISK.is_dir() and shutil.disk_usage(MEMORY_DISK).free > ROOM_NEEDED
    return MEMORY_DISK if roomy else Path(tempfile.gettempdir())


def kept_folder() -> Path:
    """Where the servers live that are left running between test runs."""
    name = f"failsafe-kafka-kept-{os.getuid()}"
    known = (parent / name for parent in (MEMORY_DISK, Path(tempfile.gettempdir())))
    return next((folder for folder in known if folder.exists()), scratch_root() / name)


def destroy(folder: Path) -> None:
    """Kill the servers that live in `folder`, and remove it."""
    # Unlike rglob, this passes over a folder that a running broker has just removed.
    for server in [Path(path) for path, _folders, files in os.walk(folder) if PID_FILE in files]:
        Server(server).end()
    shutil.rmtree(folder, ignore_errors=True)


class OwnedFolder:
    """A temporary folder, destroyed with its servers on `close`, or when this process dies in any way."""

    def __init__(self, parent: Path | None = None) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="failsafe-kafka-", dir=parent or scratch_root()))
        self._janitor = subprocess.Popen(
            [sys.executable, __file__, str(self.path)], stdin=subprocess.PIPE, start_new_session=True
        )

    def close(self) -> None:
        if self._janitor.returncode is None:
            self._janitor.communicate(b"\n")


if __name__ == "__main__":
    sys.stdin.readline()
    destroy(Path(sys.argv[1]))
