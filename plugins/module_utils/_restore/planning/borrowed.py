"""The configs that a restore borrows, and asking the cluster for each before anything is changed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..._api.configs import ALTER_CONFIGS, refused_edits
from ..._api.topics import BROKER_DEFAULT, NewTopic, create_topics, list_topics, probe_name
from ..._archive.reading.scan import PartitionScan
from ..._client.cluster import Cluster
from ..._model.configs import FENCE
from ..._model.topics import TopicPartition
from ..._plan.config_classes import MIN_IN_SYNC, Values
from ..._protocol import codes
from ..._units import LONG_MAX
from ..options import RestoreOptions
from . import limits
from .configs import TopicConfig
from .target import Target

Refusals = dict[str, str]


def configs_to_borrow(
    options: RestoreOptions,
    target: Target,
    config: TopicConfig,
    scans: Mapping[TopicPartition, PartitionScan],
    now_ms: int,
    cluster_id: str | None,
) -> dict[str, str]:
    """Pure."""
    values, saved = config.values, target.chosen.topic
    times = [part.segment.max_timestamp for scan in scans.values() for part in scan.source.parts]
    known = [time for time in times if time is not None]
    # The live records of a merge are not known yet.
    latest = max(known, default=0) if len(known) == len(times) and not target.merges else None
    wanted = limits.to_borrow(values, latest, now_ms)
    # A record that was packed when it was written may not fit unpacked. A codec that the task asks for is kept.
    codec = values.get(limits.CODEC, "producer")
    if codec != "producer" and (codec == "uncompressed" or limits.CODEC not in options.config):
        wanted[limits.CODEC] = "producer"

    def is_backups_own(key: str) -> bool:
        as_saved = key in saved.config and saved.config[key] == config.edits.get(key)
        return key not in options.config and (not target.existing_topic or as_saved)

    # The topic had these records in spite of its limits, which were lowered later or let acks=1 pass.
    for key, size in limits.oversized(scans.values()).items():
        if size > limits.number(values, key, size) and is_backups_own(key):
            wanted[key] = str(size)
    factor = saved.replication_factor or 1
    if factor < limits.number(saved.config, MIN_IN_SYNC, 1) and is_backups_own(MIN_IN_SYNC):
        wanted[MIN_IN_SYNC] = "1"
    if (
        any(scan.expired for scan in scans.values())
        and "expired" not in options.allow
        and limits.SEGMENT_TIME in values
    ):
        # Kafka drops whole segments, so in one with the newer records the older ones stay, as they had in the source.
        wanted[limits.SEGMENT_TIME] = str(LONG_MAX)
    had_namesake = target.name == saved.name and target.chosen.backup.cluster_id in (None, cluster_id)
    if wanted or had_namesake or target.topic_to_delete or target.merged:
        wanted |= {key: value for key, value in to_clear_fence(values).items() if key not in wanted}
    return wanted


def to_clear_fence(values: Values) -> dict[str, str]:
    """Reverting these clears a deleted namesake's fence from the metadata log: see leftover_fence.py."""
    return {key: value for key in FENCE if (value := values.get(key))}


def refused_configs(
    cluster: Cluster,
    options: RestoreOptions,
    targets: Sequence[Target],
    configs: Mapping[str, TopicConfig],
    wanted: Mapping[str, Mapping[str, str]],
) -> dict[str, Refusals]:
    """By target, those of the wanted values that it could not be given, each with the reason. Writes nothing."""
    asking = [target for target in targets if wanted.get(target.name)]
    if not cluster.supports(ALTER_CONFIGS):
        return refused_edits(cluster, {target.name: wanted[target.name] for target in asking})
    refused = refused_edits(cluster, {target.name: wanted[target.name] for target in asking if target.existing_topic})
    alike: dict[object, list[Target]] = {}
    for target in (target for target in asking if not target.existing_topic):
        alike.setdefault((*configs[target.name].edits.items(), None, *wanted[target.name].items()), []).append(target)
    stand_in = (
        min((name for name in list_topics(cluster, None).topics if name[0] != "_"), default=None) if alike else None
    )
    for first, *others in alike.values():
        values = wanted[first.name]
        # The rules for changing a topic can only be asked of one that exists.
        existing = first.name if first.facts.topic else stand_in
        by_policy = refused_edits(cluster, {existing: values}).get(existing, {}) if existing else {}
        refusals = [codes.INVALID_CONFIG] if existing else [codes.INVALID_CONFIG, codes.POLICY_VIOLATION]
        found = by_policy | _refused_at_creation(cluster, options, first, configs[first.name], values, refusals)
        refused |= {target.name: found for target in (first, *others) if found}
    return refused


def _refused_at_creation(
    cluster: Cluster,
    options: RestoreOptions,
    target: Target,
    own: TopicConfig,
    values: Mapping[str, str],
    refusals: Sequence[int],
) -> Refusals:
    """Kafka checks a topic's configs as a whole, so these are tried beside those that it will have."""
    config = {key: value for key, value in own.edits.items() if value is not None}
    factor = options.replicas_for(target.chosen.topic.replication_factor) or BROKER_DEFAULT

    def refusal(extra: Mapping[str, str]) -> str | None:
        probe = NewTopic(probe_name(target.name), 1, factor, {**config, **extra})
        outcome = create_topics(cluster, [probe], validate_only=True)[probe.name]
        return outcome.explanation if outcome.code in refusals else None

    together = refusal(values)
    # What is wrong with its own configs is told when its creation is validated.
    if together is None or refusal({}):
        return {}
    return {key: why for key, value in values.items() if (why := refusal({key: value}))} or dict.fromkeys(
        values, together
    )
