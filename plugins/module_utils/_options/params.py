"""A task's options as Ansible hands them over. Each feature parses them once, into a frozen type of its own."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

Params: TypeAlias = Mapping[str, Any]
