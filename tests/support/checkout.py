"""Copies of the project, and virtual environments, outside the checkout."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys

from .environment import ROOT, clean_environment


def command(*words, env=None, cwd=None):
    """The output of a command that must succeed."""
    done = subprocess.run(
        [str(word) for word in words],
        env=clean_environment(env),
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, f"{' '.join(map(str, words))} failed:\n{done.stdout}"
    return done.stdout


def copy_project(target, *pathspecs):
    """Copy what git would commit, as it is on disk now."""
    names = command("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *pathspecs, cwd=ROOT)
    for name in filter(None, names.split("\0")):
        if os.path.lexists(ROOT / name):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, target / name, follow_symlinks=False)
    return target


def uv():
    return os.environ.get("UV") or "uv"


def virtualenv(folder, *requirements):
    """A new environment on this Python with only these packages. Returns its bin folder."""
    command(uv(), "venv", "--no-project", "--python", sys.executable, folder)
    command(uv(), "pip", "install", "--python", folder / "bin" / "python", *requirements)
    return folder / "bin"
