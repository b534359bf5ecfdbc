"""The connection settings as the user wrote them, each with the place that it came from."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from .._errors import InputError

_TRUE = ("true", "yes", "on", "1", "y", "t")
_FALSE = ("false", "no", "off", "0", "n", "f")


class OptionSources:
    def __init__(self) -> None:
        self._values: dict[str, Any] = {}
        self.origins: dict[str, str] = {}
        self.secrets: list[str] = []
        """Those that lost to another source too."""

    def put(self, option: str, value: object, origin: str) -> None:
        self._values[option] = value
        self.origins[option] = origin

    def raw(self, option: str) -> Any:
        return self._values.get(option)

    def origin(self, option: str) -> str:
        return self.origins.get(option, option)

    def text(self, option: str) -> str | None:
        value = self._values.get(option)
        return None if value is None else str(value)

    def required(self, option: str, needed_by: str) -> str:
        value = self.text(option)
        if value is None:
            raise InputError(f"{needed_by} needs {option}. Set it, or KAFKA_{option.upper()}, or use client_properties")
        return value

    def words(self, option: str) -> list[str]:
        value = self._values.get(option) or []
        return re.findall(r"[^,\s]+", value if isinstance(value, str) else ",".join(map(str, value)))

    def flag(self, option: str, default: bool) -> bool:
        value = (self.text(option) or str(default)).strip().lower()
        if value not in _TRUE + _FALSE:
            raise InputError(f"{self.origin(option)} must be true or false{_got(value)}")
        return value in _TRUE

    def choice(self, option: str, choices: Sequence[str]) -> str | None:
        value = self.text(option)
        if value is None:
            return None
        for choice in choices:
            if choice.replace("-", "_") == value.strip().upper().replace("-", "_"):
                return choice
        raise InputError(f"{self.origin(option)} must be one of {', '.join(choices)}{_got(value)}")


def _got(value: str) -> str:
    if not value.isascii():
        return ", in ASCII characters"
    # More than a word may be the next line of a file, joined by mistake, with its password.
    return f"; got {value}" if re.fullmatch(r"""[\w"'.-]{1,24}""", value) else ", with nothing else on its line"
