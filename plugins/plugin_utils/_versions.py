# Copyright: the failsafe.kafka maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The oldest ansible-core and Python. Older ones must be able to load this file and the action plugin."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from ansible import release
from ansible.errors import AnsibleError

CORE = tuple(int(number) for number in release.__version__.split(".")[:2])
_OLDEST_CORE, _OLDEST_PYTHON = (2, 15), (3, 11)


def require_core() -> None:
    if CORE < _OLDEST_CORE:
        raise AnsibleError(f"failsafe.kafka needs ansible-core 2.15 or later, and this is {release.__version__}")


def why_python_is_too_old(version: Sequence[int] = sys.version_info[:2], path: str = sys.executable) -> str | None:
    if tuple(version) >= _OLDEST_PYTHON:
        return None
    return f"failsafe.kafka needs Python 3.11 or later, and {path} is {version[0]}.{version[1]}"
