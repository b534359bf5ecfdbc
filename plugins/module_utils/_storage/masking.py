"""Keeping credentials out of text that a library wrote."""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from urllib.parse import unquote

_MASK = "********"
# A shorter secret would match ordinary words. Inside a URL it is masked all the same.
_SHORTEST_MASKED = 8
_SECRET_OPTION = re.compile(r"secret|key|token|password|sas|credential", re.IGNORECASE)
# What Azure's schemes hold before the @ is a container.
_USER_INFO = re.compile(r"(?<!abfs)(?<!abfss)://[^\s/]*@")
_QUERY = re.compile(r"(https?://[^\s?]+)\?\S+", re.IGNORECASE)
_URL_VARIABLE = re.compile(r"(_proxy|_url|_uri|_endpoint|_endpoint_url_\w+)$", re.IGNORECASE)


def is_secret_option(name: object) -> bool:
    """Whether the whole value of this entry of storage_options is a secret."""
    return _SECRET_OPTION.search(str(name)) is not None


def credentials_in_urls(*sources: Mapping[str, object]) -> set[str]:
    """Each form in which a library may echo the credentials of the URLs among these options or variables."""
    found = set()
    for source in sources:
        for name, url in source.items():
            if isinstance(url, str) and _URL_VARIABLE.search(f"_{name}"):
                user_info = url.split("://", 1)[-1].rpartition("@")[0]
                parts = [user_info, *user_info.split(":", 1), *re.findall(r"[?&]\w*(?:sig|token)\w*=([^&]+)", url)]
                found |= {*parts, *map(unquote, parts), b64encode(unquote(user_info).encode(errors="replace")).decode()}
    return found


def masked(text: str, secrets: Iterable[str]) -> str:
    """`text` without these secrets, and without the user, password and query of any URL."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_MASKED:
            text = text.replace(secret, _MASK)
    return _QUERY.sub(r"\1", _USER_INFO.sub(f"://{_MASK}@", text))
