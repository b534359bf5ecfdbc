"""What a task knows of the AWX job that it runs in."""

from __future__ import annotations

from collections.abc import Mapping

_IN_A_JOB = ("AWX_PRIVATE_DATA_DIR", "AWX_HOST")


def vanishes_with_job(storage: str, environ: Mapping[str, str]) -> bool:
    is_folder = "://" not in storage or storage.lower().startswith("file://")
    return is_folder and any(environ.get(variable) for variable in _IN_A_JOB)
