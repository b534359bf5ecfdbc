"""Brokers hear of a change after the controller has made it, and a lagging one much later. These two wait for them."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import TypeVar

from .._errors import ClusterError, listed
from .._runtime.threads import in_parallel
from .cluster import ANY_BROKER, Cluster
from .connection import Unreachable

View = TypeVar("View")

_BROKERS_TO_ASK = 2


def read_consistent(
    cluster: Cluster,
    what: str,
    read: Callable[[int], View],
    gist: Callable[[View], object],
    recency: Callable[[View], int] = lambda view: 0,
) -> View:
    """Read from two brokers until the `gist` of their answers is the same, so that no plan rests on a stale one.

    Of answers that differ only outside their gist, the one with the higher `recency` is returned.
    """
    failure = ""
    for _attempt in cluster.backoff():
        nodes = cluster.brokers_to_ask(_BROKERS_TO_ASK)
        try:
            views = in_parallel(read, nodes)
        except Unreachable as error:
            failure = str(error)
            continue
        if all(gist(view) == gist(views[0]) for view in views[1:]):
            _forget_fenced_brokers(cluster, [node for node in nodes if node not in cluster.heard_from])
            return max(views, key=recency)
        failure = f"Brokers {listed(nodes)} disagree, so one of them lags behind the controller"
        _forget_fenced_brokers(cluster, nodes)
    raise ClusterError(f"Could not read {what} within {cluster.settings.timeout:g} s (the timeout option). {failure}")


def confirm(cluster: Cluster, what: str, unseen: Callable[[int], Collection[object]]) -> None:
    """Wait until every live broker shows a change. `unseen` gives the items that one broker does not show yet."""

    def unseen_at(node: int) -> Collection[object] | None:
        try:
            return unseen(node)
        except Unreachable:
            return None

    done: set[int] = set()
    behind: dict[int, Collection[object]] = {}
    fewest: dict[int, int] = {}
    backoff = cluster.backoff()
    for attempt in backoff:
        # A broker that is down learns the change before it serves again.
        brokers_to_ask = cluster.brokers_to_ask(len(cluster.brokers))
        nodes = [node for node in brokers_to_ask if node not in done and not (done and node == ANY_BROKER)]
        answers = dict(zip(nodes, in_parallel(unseen_at, nodes), strict=True))
        done.update(node for node, items in answers.items() if items is not None and not items)
        behind = {node: items for node, items in answers.items() if items}
        if done and not behind:
            return
        # Against the best so far, or a broker that keeps going down and coming back would pass for progress.
        if closer := {node: len(items) for node, items in behind.items() if len(items) < fewest.get(node, math.inf)}:
            fewest |= closer
            backoff.progressed()
        if attempt > 3 and done - {ANY_BROKER}:
            _forget_fenced_brokers(cluster, sorted(done - {ANY_BROKER})[:1])
    lagging = [
        f"{'the broker' if node == ANY_BROKER else f'broker {node}'} lacks {listed(items)}"
        for node, items in behind.items()
    ] or ["no broker answers"]
    raise ClusterError(
        f"Kafka accepted {what}, but after {cluster.settings.timeout:g} s (the timeout option) "
        f"{listed(lagging, '; ')}. Run the task again to check"
    )


def _forget_fenced_brokers(cluster: Cluster, brokers_to_ask: list[int]) -> None:
    """A broker cut off from the controller still lists itself as live; the others know better."""
    for node in brokers_to_ask:
        with suppress(Unreachable):
            cluster.refresh(node)
