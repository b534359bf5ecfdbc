"""Delegation tokens."""

from __future__ import annotations

import base64
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from .._client.cluster import Cluster
from .._client.propagation import read_consistent
from .._client.routing import send_sharded, to_any_broker
from .._errors import ClusterError
from .._protocol import codes
from .._protocol.codes import ItemResult
from .._protocol.messages import Api, Fields
from .._protocol.schemas import Schema

_PRINCIPAL = "principal_type:string principal_name:string"
_TOKEN = (
    f"{_PRINCIPAL} requester_type:string@3+ requester_name:string@3+ "
    "issued_at:int64 expires_at:int64 ends_at:int64 token_id:string hmac:bytes"
)
_NEW_EXPIRY = "error_code:int16 expires_at:int64 throttle_time_ms:int32"
_SINCE = "2.8 (3.6 with KRaft)"
_CREATING = Schema(
    38,
    f"owner_type:string?@3+ owner_name:string?@3+ renewers:[]{{{_PRINCIPAL}}} max_lifetime_ms:int64",
    f"error_code:int16 {_TOKEN} throttle_time_ms:int32",
    "2+",
)
_DESCRIBING = Schema(
    41,
    f"owners:[]{{{_PRINCIPAL}}}?",
    f"error_code:int16 tokens:[]{{{_TOKEN} renewers:[]{{{_PRINCIPAL}}}}} throttle_time_ms:int32",
    "2+",
)
_RENEWING, _EXPIRING = (Schema(key, "hmac:bytes period_ms:int64", _NEW_EXPIRY, "2+") for key in (39, 40))
CREATE_TOKEN = Api("CreateDelegationToken", 2, 3, _SINCE, writes=True, schema=_CREATING)
RENEW_TOKEN = Api("RenewDelegationToken", 2, 2, _SINCE, writes=True, schema=_RENEWING)
EXPIRE_TOKEN = Api("ExpireDelegationToken", 2, 2, _SINCE, writes=True, schema=_EXPIRING)
DESCRIBE_TOKENS = Api("DescribeDelegationToken", 2, 3, _SINCE, schema=_DESCRIBING)

BROKERS_CHOICE = _AT_ONCE = -1
NOT_FOUND, NOT_A_RENEWER, NOT_AUTHORIZED, EXPIRED = 62, 63, 65, 66
_CAUSES = {
    codes.UNSUPPORTED_VERSION: "with KRaft, delegation tokens need Kafka 3.6 or later, and a metadata.version to match",
    61: "delegation tokens are off. Set delegation.token.secret.key on every broker and controller",
    NOT_A_RENEWER: "only its owner and its renewers may do that, even if the caller is a super user",
    64: "Kafka takes token requests only after a login with SASL or a client certificate, and not with a token",
    67: "owners and renewers must be principals of the type User",
}


@dataclass(frozen=True)
class Token:
    id: str
    owner: str
    requester: str
    renewers: tuple[str, ...]
    issued_at: int
    expires_at: int
    ends_at: int
    """No renewal takes it past this."""
    hmac: bytes = field(repr=False)

    @property
    def password(self) -> str:
        return base64.b64encode(self.hmac).decode()


def explain(code: int, message: str | None = None) -> str:
    return _CAUSES.get(code) or codes.explain(code, message)


def _token(entry: Any, renewers: Iterable[str]) -> Token:
    owner = f"{entry.principal_type}:{entry.principal_name}"
    requester = f"{entry.requester_type}:{entry.requester_name}" if getattr(entry, "requester_name", "") else owner
    times = (entry.issued_at, entry.expires_at, entry.ends_at)
    return Token(entry.token_id, owner, requester, tuple(sorted(renewers)), *times, bytes(entry.hmac))


def tokens_at(cluster: Cluster, node: int) -> dict[str, Token]:
    """Those that the caller may see, by id. Kafka keeps an expired one until its next clean-up."""
    reply = cluster.call(node, DESCRIBE_TOKENS, {"owners": None})
    if reply.error_code:
        raise ClusterError(f"Cannot read the delegation tokens: {explain(reply.error_code)}")
    return {
        entry.token_id: _token(entry, (f"{each.principal_type}:{each.principal_name}" for each in entry.renewers))
        for entry in reply.tokens
    }


def read_tokens(cluster: Cluster) -> dict[str, Token]:
    return read_consistent(
        cluster, "the delegation tokens", lambda node: tokens_at(cluster, node), lambda tokens: tokens
    )


def takes_other_owners(cluster: Cluster) -> bool:
    return (cluster.version_of(CREATE_TOKEN) or 0) >= 3


def create_token(cluster: Cluster, owner: str, renewers: Collection[str], max_lifetime_ms: int) -> ItemResult[Token]:
    """Sent once: after a lost reply, a second request would make a second token."""
    fields: dict[str, Any] = {
        "renewers": [{"principal_type": "User", "principal_name": name.removeprefix("User:")} for name in renewers],
        "max_lifetime_ms": max_lifetime_ms,
    }
    if takes_other_owners(cluster):
        fields.update(owner_type="User", owner_name=owner.removeprefix("User:"))
    outcome = _send(cluster, CREATE_TOKEN, fields, retry_on=())
    return outcome if outcome.code else ItemResult(0, value=_token(outcome.value, renewers))


def renew_token(cluster: Cluster, token: Token) -> ItemResult[int]:
    """For as long as the broker allows. The value is the new time of expiry."""
    outcome = _send(cluster, RENEW_TOKEN, {"hmac": token.hmac, "period_ms": BROKERS_CHOICE})
    return outcome if outcome.code or outcome.value is None else ItemResult(0, value=outcome.value.expires_at)


def expire_token(cluster: Cluster, token: Token) -> ItemResult[None]:
    outcome = _send(cluster, EXPIRE_TOKEN, {"hmac": token.hmac, "period_ms": _AT_ONCE})
    return ItemResult(0 if outcome.code in (NOT_FOUND, EXPIRED) else outcome.code, outcome.message)


def _send(cluster: Cluster, api: Api, fields: Fields, retry_on: Collection[int] = codes.PASSING) -> ItemResult[Any]:
    return send_sharded(
        cluster,
        api,
        [api.name],
        route=to_any_broker,
        request=lambda keys: fields,
        outcomes=lambda reply, keys: [(api.name, ItemResult(reply.error_code, value=reply))],
        retry_on=retry_on,
    )[api.name]
