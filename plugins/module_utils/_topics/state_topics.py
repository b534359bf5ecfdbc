"""The settings that Kafka gives its state topics, and that the journal is created with."""

from __future__ import annotations

from collections.abc import Mapping

from .._plan.config_classes import MIN_IN_SYNC, POLICY, SEGMENT_SIZE, TIERED, TIME, UNCLEAN

_SEGMENT = str(100 << 20)
_OWN_SETTINGS: Mapping[str, Mapping[str, str]] = {
    "__consumer_offsets": {POLICY: "compact", SEGMENT_SIZE: _SEGMENT},
    "__transaction_state": {POLICY: "compact", SEGMENT_SIZE: _SEGMENT, MIN_IN_SYNC: "2", UNCLEAN: "false"},
    "__share_group_state": {POLICY: "delete", TIME: "-1", SEGMENT_SIZE: _SEGMENT, MIN_IN_SYNC: "2"},
    "__remote_log_metadata": {POLICY: "delete", TIME: "-1", TIERED: "false", MIN_IN_SYNC: "2"},
}


def own_settings(topic: str, journal_topic: str) -> Mapping[str, str] | None:
    """The overrides that a state topic is created with; it inherits the rest. None for any other topic."""
    return {POLICY: "compact"} if topic == journal_topic else _OWN_SETTINGS.get(topic)
