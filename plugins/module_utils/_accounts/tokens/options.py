"""kafka_delegation_token's options, checked."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..._errors import InputError
from ..._options.entries import entries_of, refuse_repeats
from ..._options.names import text, texts
from ..._units import parse_duration


class TokenEntry(NamedTuple):
    present: bool
    token_id: str | None = None
    owner: str | None = None
    renewers: tuple[str, ...] | None = None
    max_lifetime_ms: int | None = None
    min_validity_ms: int = 0
    hmac_file: str | None = None


def wanted_tokens(params: Mapping[str, Any]) -> list[TokenEntry]:
    wanted = [_wanted(fields) for fields in entries_of(params, "tokens")]
    refuse_repeats((each.token_id for each in wanted if each.token_id), "The token")
    refuse_repeats((each.hmac_file for each in wanted if each.hmac_file), "The hmac_file")
    return wanted


def principals(given: object, option: str) -> tuple[str, ...]:
    """`alice` and `User:alice` are the same."""
    return tuple(sorted({"User:" + text(name.removeprefix("User:"), option) for name in texts(given, option)}))


def _wanted(fields: Mapping[str, Any]) -> TokenEntry:
    token_id, owner, hmac_file = (
        None if fields[option] is None else text(fields[option], option)
        for option in ("token_id", "owner", "hmac_file")
    )
    lifetime, validity = (
        None if fields[option] is None else parse_duration(fields[option], option)
        for option in ("max_lifetime", "min_validity")
    )
    present = fields["state"] == "present"
    if not present and token_id is None and owner is None:
        raise InputError("state: absent needs token_id, or owner to expire all of that owner's tokens")
    if lifetime is not None and lifetime <= (validity or 0):
        raise InputError("max_lifetime must be longer than min_validity, and than 0, or no token would ever do")
    return TokenEntry(
        present,
        token_id,
        owner and principals(owner, "owner")[0],
        None if fields["renewers"] is None else principals(fields["renewers"], "renewers"),
        lifetime,
        validity or 0,
        hmac_file if present else None,
    )
