"""Where ACLs may not hold what they say."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

AUTHORIZER, LISTENER = BROKER_KEYS = ("authorizer.class.name", "inter.broker.listener.name")
KAFKAS_OWN_AUTHORIZERS = (".StandardAuthorizer", ".AclAuthorizer")
# Strimzi always gives this name to the listener between its brokers.
_STRIMZIS_LISTENER = "REPLICATION-9091"
PASSED_BY_IAM = (
    "Not protected against callers that log in with IAM, as this one does: Amazon MSK applies no ACL to them. "
    "Deny kafka-cluster:DeleteTopic in their IAM policies"
)


def doubts(settings: Mapping[str, str]) -> Iterator[str]:
    """`settings` are a broker's values of BROKER_KEYS, as far as it shows them."""
    authorizer = settings.get(AUTHORIZER)
    if authorizer and not authorizer.endswith(KAFKAS_OWN_AUTHORIZERS):
        yield (
            f"The authorizer {authorizer} is not Kafka's own, so it may refuse to store ACLs, or not go by them. "
            "Try a deletion as an ordinary user before you rely on this protection"
        )
    if settings.get(LISTENER) == _STRIMZIS_LISTENER:
        yield (
            "This looks like a Strimzi cluster. Its User Operator removes the ACLs of User:*, on which protection "
            "rests, unless STRIMZI_IGNORED_USERS_PATTERN matches that name"
        )
