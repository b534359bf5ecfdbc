"""Switching unclean elections on is itself one, where a partition has no leader now."""

from __future__ import annotations

from .._model.configs import Edits
from .._model.topics import NO_LEADER, Topic
from .config_classes import UNCLEAN
from .plan import Loss, LossKind


def may_switch_on(edits: Edits) -> bool:
    """Removing an override counts, since the value beneath it may be the controller's, which cannot be read."""
    return UNCLEAN in edits and str(edits[UNCLEAN]).strip().lower() != "false"


def election_loss(topic: Topic, *, by_pattern: bool) -> Loss | None:
    offline = any(partition.leader == NO_LEADER for partition in topic.partitions)
    return Loss(LossKind.DISCARD, topic.name, topic.id, {}, by_pattern=by_pattern) if offline else None
