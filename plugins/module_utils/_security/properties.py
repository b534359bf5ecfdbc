"""The syntax of properties files, as Java reads it and as kcat does. Errors never quote a value."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from .._errors import InputError
from .._options.files import read_text

_MOST_MIB = 8
_BLANKS = " \t\f"
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}


class Property(NamedTuple):
    key: str
    value: str
    line: int
    flaw: str | None = None
    """Why the value cannot be trusted. It matters only if the key is used."""


def read_properties(path: str, label: str) -> bytes:
    """Without a byte order mark. It stays bytes, since Java reads ISO-8859-1 where kcat reads UTF-8."""
    content = read_text(path, label, _MOST_MIB, "surrogateescape").encode(errors="surrogateescape")
    if b"\0" in content:
        raise InputError(f"{label} is not a properties file: it is binary. Check the path")
    return content


def java_entries(content: bytes) -> Iterator[Property]:
    for number, line, flaw in _logical_lines(content):
        key = re.match(r"(?:[^\\=: \t\f]+|\\.)*+", line)
        end = key.end() if key else 0
        value = re.sub(r"^[ \t\f]*[=:]?", "", line[end:])
        if re.search(r"\\u(?![0-9A-Fa-f]{4})", value.replace("\\\\", "")):
            flaw = "has a \\u without four hex digits after it. Write a backslash as \\\\"
        # Kafka trims as Java does: control characters and the space, and nothing beyond ASCII.
        yield Property(_unescape(line[:end]), _unescape(value).strip("".join(map(chr, range(33)))), number, flaw)


def librdkafka_entries(content: bytes) -> Iterator[Property]:
    """No escapes and no continued lines: a backslash in a password is a backslash."""
    for number, line in enumerate(content.splitlines(), 1):
        key, separator, value = line.strip().partition(b"=")
        if key and not key.startswith((b"#", b"!")):
            text = value.strip().decode(errors="replace")
            flaw = "is not in UTF-8" if "\ufffd" in text else None if separator else "lacks its ="
            yield Property(re.split(r"[\s:]", key.decode("latin-1"))[0], text, number, flaw)


def _logical_lines(content: bytes) -> Iterator[tuple[int, str, str | None]]:
    pieces: list[str] = []
    first = 0
    for number, raw in enumerate([*content.splitlines(), b""], 1):
        line = raw.decode("latin-1").lstrip(_BLANKS)
        if not pieces:
            if not line or line[0] in "#!":
                continue
            first = number
        if _ends_in_backslash(line):
            pieces.append(line[:-1])
            continue
        broken = _ends_in_backslash(line.rstrip(_BLANKS))
        flaw = f"ends early, as line {number} has a space after its last backslash. Remove the space"
        yield first, "".join([*pieces, line]), flaw if broken else None
        pieces = []


def _ends_in_backslash(line: str) -> bool:
    return (len(line) - len(line.rstrip("\\"))) % 2 == 1


def _unescape(text: str) -> str:
    def character(found: re.Match[str]) -> str:
        return chr(int(found[1], 16)) if found[1] else _ESCAPES.get(found[2], found[2])

    units = re.sub(r"\\(?:u([0-9A-Fa-f]{4})|(.))", character, text)
    # Java writes a character beyond 16 bits as two escapes.
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
