"""Kafka's config providers: the ${file:path:key} references in a properties file."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from pathlib import Path

from .._errors import InputError
from .._options.files import read_text
from .._options.values import parse_list
from .properties import java_entries

_REFERENCE = r"\$\{([\w.-]+):(?:([^}:]*):)?([^}]*)\}"
_USUAL_NAMES = ("file", "env", "dir", "directory", "vault", "secrets", "secretsmanager", "securepass")


class Providers:
    def __init__(self, values: Mapping[str, str], environ: Mapping[str, str], locate: Callable[[str], str]) -> None:
        self._values, self._environ, self._locate = values, environ, locate
        self._declared = parse_list(values.get("config.providers", "").lower() or None, "config.providers")

    def resolve(self, value: str, label: str) -> str:
        return re.sub(_REFERENCE, lambda reference: self._replacement(reference, label), value)

    def _replacement(self, reference: re.Match[str], label: str) -> str:
        name, path, key = reference[1].lower(), reference[2] or "", reference[3]
        if name not in self._declared:
            if name in _USUAL_NAMES:
                raise InputError(f"{label} refers to the provider {name}, which config.providers does not list")
            return reference[0]
        found = self._look_up(name, path, key, label)
        if found is None:
            raise InputError(f"{label} refers to {reference[0]}, which is not set, or which the provider may not read")
        return found

    def _look_up(self, name: str, path: str, key: str, label: str) -> str | None:
        kind = self._values.get(f"config.providers.{name}.class", "").rpartition(".")[2]
        if kind == "EnvVarConfigProvider":
            pattern = self._values.get(f"config.providers.{name}.param.allowlist.pattern", ".*")
            try:
                return self._environ.get(key) if re.fullmatch(pattern, key) else None
            except re.error:
                raise InputError(f"{label}: the allowlist.pattern of the provider {name} cannot be read") from None
        if kind == "FileConfigProvider":
            file, what = self._locate(path), f"{path}, which {label} refers to"
            if not self._allowed(name, file):
                return None
            # Unlike the main file, Kafka reads this one as UTF-8.
            escaped = re.sub(r"[^\0-\x7f]", _as_escapes, read_text(file, what, errors="replace"))
            return {entry.key: entry.value for entry in java_entries(escaped.encode())}.get(key)
        if kind == "DirectoryConfigProvider":
            file = str(Path(self._locate(path), key))
            if "/" in key or not self._allowed(name, file):
                return None
            return read_text(file, f"{file}, which {label} refers to", errors="replace")
        raise InputError(
            f"{label} needs the config provider {name}, which only Java can run. "
            "Kafka's own file, directory and environment providers work; or give the value as an option"
        )

    def _allowed(self, name: str, file: str) -> bool:
        key = f"config.providers.{name}.param.allowed.paths"
        folders = parse_list(self._values.get(key) or None, key)
        return not folders or any(Path(file).resolve().is_relative_to(Path(each).resolve()) for each in folders)


def _as_escapes(character: re.Match[str]) -> str:
    return "\\u" + character[0].encode("utf-16-be").hex(" ", 2).replace(" ", "\\u")
