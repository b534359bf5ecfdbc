"""Choosing transactions, by id and by age."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from .._api.transactions import ID_FORBIDDEN, forbidden_ids, id_problem
from .._client.cluster import Cluster
from .._errors import ClusterError, InputError, raise_all
from .._protocol.codes import ItemResult
from .._units import parse_count, parse_duration


def producer_ids(params: Mapping[str, Any]) -> frozenset[int]:
    """Empty when the option is left out."""
    given = params["producer_ids"]
    if given == []:
        raise InputError('producer_ids is empty. An empty list never means "all": leave the option out for that')
    items = [] if given is None else given if isinstance(given, list) else [given]
    return frozenset(parse_count(item, "producer_ids") for item in items)


def cutoff_ms(older_than: object, now_ms: int) -> int | None:
    """The latest time that is old enough. None where any will do, even one from a clock that runs ahead."""
    age = 0 if older_than is None else parse_duration(older_than, "older_than")
    return now_ms - age if age else None


def absent_ids(cluster: Cluster, names: Collection[str], listed: Collection[str]) -> list[str]:
    """Those that do not exist. One that the caller may not see is an error."""
    unlisted = [name for name in names if name not in listed]
    hidden = forbidden_ids(cluster, unlisted)
    raise_all((id_problem("describe", "describe", name, ItemResult(ID_FORBIDDEN)) for name in hidden), ClusterError)
    return unlisted
