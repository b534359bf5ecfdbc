"""The value of sasl.jaas.config, read as Kafka reads it. Errors never quote a value."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from .._errors import InputError

_TOKEN = r"""(?sx)
    [\x00-\x20]+ | //[^\r\n]* | /\*.*?\*/
    | (?P<word>[A-Za-z_$\xa0-\U0010ffff][-A-Za-z0-9_$.\xa0-\U0010ffff]*)
    | (?P<quoted>"(?:[^"\\\r\n]+|\\.)*+"|'(?:[^'\\\r\n]+|\\.)*+')
    | (?P<sign>[=;])
    | (?P<stray>.)
"""
_ESCAPES = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_FLAGS = ("required", "requisite", "sufficient", "optional")
_SHAPE = 'Write it like: LoginModule required username="..." password="...";'


class Jaas(NamedTuple):
    module: str
    options: dict[str, str]


def parse_jaas(text: str, label: str) -> Jaas:
    tokens = list(_tokens(text, label))
    shape = "".join(kind for kind, _text in tokens)
    if not shape.endswith(";"):
        raise InputError(f"{label} does not end with a semicolon. If it spans lines, end each but the last with \\")
    if re.fullmatch(r"(?:tt(?:t=t)*;){2,}", shape):
        raise InputError(f"{label} holds several login modules. Kafka takes exactly one")
    words = [word for kind, word in tokens if kind == "t"]
    if not re.fullmatch(r"tt(?:t=t)*;", shape) or words[1].lower() not in _FLAGS:
        raise InputError(f"{label} is not in JAAS syntax. {_SHAPE}")
    return Jaas(words[0], dict(zip(words[2::2], words[3::2], strict=True)))


def _tokens(text: str, label: str) -> Iterator[tuple[str, str]]:
    """Pairs of a kind (t for text, or the sign itself) and the text."""
    for token in re.finditer(_TOKEN, text):
        if token["stray"] in ('"', "'"):
            raise InputError(f'{label} has a quote that is never closed. A quote inside a value is written \\\\"')
        if token["stray"]:
            raise InputError(f"{label} has a value that needs straight quotes, as any but a plain word does. {_SHAPE}")
        if "\xa0" in (token["word"] or ""):
            raise InputError(f"{label} has a no-break space, as text copied from a web page may. Type a plain space")
        if token["sign"]:
            yield token["sign"], ""
        elif token["word"]:
            yield "t", token["word"]
        elif token["quoted"]:
            yield "t", re.sub(r"(?s)\\(?:([0-3][0-7]{2}|[0-7]{1,2})|(.))", _unescaped, token["quoted"][1:-1])


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 8)) if escape[1] else _ESCAPES.get(escape[2], escape[2])
