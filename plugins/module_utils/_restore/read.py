"""Reading the backups, the targets and the groups."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .._api.groups.listing import GROUP_NOT_FOUND
from .._api.groups.readers import describe_groups, group_problem, read_readers
from .._api.topics import NewTopic, create_topics
from .._archive.catalog import Catalog
from .._archive.manifest import GroupOffset
from .._engine.session import Session
from .._errors import ClusterError, listed, raise_all
from .._model.configs import THROTTLE_KEYS, Edits
from .._model.topics import TopicPartition
from .._plan.config_classes import Values
from .._protocol import codes
from .._topics import configs
from .._topics.deletion import read_logs_to_delete
from . import limits
from .options import APPLY, FAIL, RestoreOptions
from .pipeline.scan import ScanRequest, scan_partitions
from .pipeline.target import Position, find_positions
from .plan import conflicts
from .select import find_targets
from .state import RestoreState, RestoreTarget
from .validate import probe_name


def read_state(session: Session, options: RestoreOptions, catalog: Catalog) -> RestoreState:
    targets, finished, warnings = find_targets(session, options, catalog)
    if not targets:
        return RestoreState(finished=finished, warnings=warnings)
    # Before the backup is read, which may take long.
    raise_all(problem for target in targets for problem in conflicts(options, target))
    writing = [target for target in targets if target.writing]
    for target in writing:
        target.groups = _wanted_groups(options, target, warnings)
    _require_named_groups(options, targets, finished=bool(finished))
    configs = _read_configs(session, options, writing, warnings)
    live_groups = _read_live_groups(session, writing)
    _scan(session, writing)
    _read_progress(session, writing)
    state = RestoreState(
        targets=targets,
        finished=finished,
        configs=configs,
        logs_to_delete=read_logs_to_delete(
            session, [target.topic for target in targets if target.replaced and target.topic]
        ),
        live_groups=live_groups,
        brokers=len(session.cluster.brokers),
        now_ms=session.now_ms,
        warnings=warnings,
    )
    wants_acls = options.acls is not False and any(target.chosen.topic.acls for target in targets)
    return state._replace(acls=session.acls) if wants_acls else state


def _wanted_groups(options: RestoreOptions, target: RestoreTarget, warnings: list[str]) -> list[GroupOffset]:
    wanted = target.name == target.request.source if options.groups is None else options.groups
    saved, partitions = target.chosen.topic.groups, set(target.partitions)
    if saved is None and options.groups:
        warnings.append(f"Backup {target.request.backup_id} holds no group positions, so no group is placed")
    return [
        entry
        for entry in saved or ()
        if entry.partition in partitions and (wanted if isinstance(wanted, bool) else entry.group in wanted)
    ]


def _require_named_groups(options: RestoreOptions, targets: Sequence[RestoreTarget], *, finished: bool) -> None:
    if finished or not isinstance(options.groups, tuple) or all(t.chosen.topic.groups is None for t in targets):
        return
    saved = sorted({entry.group for target in targets for entry in target.chosen.topic.groups or ()})
    raise_all(
        f"consumer_groups: the backup has no position of {name} in the chosen topics. It has: {listed(saved) or 'none'}"
        for name in options.groups
        if name not in saved
    )


def _read_configs(
    session: Session, options: RestoreOptions, targets: Sequence[RestoreTarget], warnings: list[str]
) -> configs.ConfigState:
    for target in targets:
        target.config = {**_saved_config(options, target), **options.config}
    kept = {target.name: target.kept for target in targets if target.kept}
    found = configs.read_config_state(session, kept, {t.name: t.config for t in targets}, also_read=limits.KEYS)
    defaults = _new_topic_defaults(session, [target for target in targets if not target.kept])
    unknown: set[str] = set()
    for target in targets:
        known = found.configs[target.name] if target.kept else defaults
        unknown.update(foreign := target.config.keys() - known.keys() - options.config.keys())
        target.config = {key: value for key, value in target.config.items() if key not in foreign}
    if unknown:
        warnings.append(
            f"This cluster does not know these configs of the backup, so they are left out: {listed(sorted(unknown))}"
        )
    if options.existing_configs != APPLY:
        _leave_existing_configs(options, targets, found, warnings)
    found = found._replace(wanted={target.name: target.config for target in targets})
    for target in targets:
        own = {key: value for key, value in target.config.items() if value is not None}
        target.values = (
            found.values_after(target.name, found.edits(target.name)) if target.kept else {**defaults, **own}
        )
    return found


def _saved_config(options: RestoreOptions, target: RestoreTarget) -> Edits:
    if target.job:
        return {}  # It was set before the restore began.
    saved = target.chosen.topic.config if options.archived_configs else {}
    # Throttles name the source's brokers.
    own = {key: value for key, value in saved.items() if key not in THROTTLE_KEYS}
    return {**own, **options.topic_configs.get(target.name, {})}


def _leave_existing_configs(
    options: RestoreOptions, targets: Sequence[RestoreTarget], found: configs.ConfigState, warnings: list[str]
) -> None:
    differences = []
    for target in targets:
        if target.kept:
            current = found.configs[target.name]
            saved = {key: value for key, value in target.config.items() if key not in options.config}
            if keys := [key for key, value in saved.items() if value is not None and not current[key].equals(value)]:
                differences.append(f"{target.name} differs from the backup in {listed(sorted(keys))}")
            target.config = options.config
    advice = "existing_topic_config_policy: apply would change that"
    if options.existing_configs == FAIL:
        raise_all(f"{difference}; {advice}" for difference in differences)
    warnings += [f"{difference}, and is left as it is; {advice}" for difference in differences]


def _new_topic_defaults(session: Session, targets: Sequence[RestoreTarget]) -> Values:
    """What a new topic inherits. Kafka tells that in validating a creation, for a name that is free."""
    if not targets:
        return {}
    target = min(targets, key=lambda target: target.topic is not None)
    for name in (target.name, probe_name(target.name)):
        outcome = create_topics(session.cluster, [NewTopic(name, 1, 1)], validate_only=True)[name]
        if outcome.code == codes.POLICY_VIOLATION:
            usual = NewTopic(name, len(target.chosen.topic.partitions))
            outcome = create_topics(session.cluster, [usual], validate_only=True)[name]
        if not outcome.code and outcome.value and outcome.value.config:
            return outcome.value.config
        if target.topic is None and outcome.code != codes.TOPIC_ALREADY_EXISTS:
            right = "create" if outcome.code else "describe_configs"
            lacking = outcome.code in (0, *codes.FORBIDDEN)
            cause = codes.missing_right(right, "topic", name) if lacking else outcome.explanation
            raise ClusterError(f"Cannot create topic {name}: {cause}")
    if target.topic is None:
        raise ClusterError(f"Topic {target.name} has just been created, or is still being deleted. Run the task again")
    # The caller's rights cover this one name, so the topic that is there is all that we have to go by.
    return {key: entry.value for key, entry in session.read_configs([target.topic]).configs[target.name].items()}


def _read_live_groups(session: Session, targets: Sequence[RestoreTarget]) -> Mapping[str, frozenset[str]]:
    readers = read_readers(session.cluster, [target.name for target in targets], offsets=False).groups
    described = describe_groups(session.cluster, {entry.group for target in targets for entry in target.groups})
    raise_all(
        (
            group_problem("place", name, outcome, "read") + ". Or leave it out, with consumer_groups"
            for name, outcome in sorted(described.items())
            if outcome.code not in (0, GROUP_NOT_FOUND)
        ),
        ClusterError,
    )
    busy = {name for name, outcome in described.items() if outcome.value and outcome.value.members}
    live = {target.name: busy & {entry.group for entry in target.groups} for target in targets}
    for reader in readers:
        for name in reader.live_topics:
            live[name].add(reader.group)
    return {name: frozenset(groups) for name, groups in live.items()}


def _scan(session: Session, targets: Sequence[RestoreTarget]) -> None:
    requests = {}
    for target in targets:
        offsets: dict[int, set[int]] = {number: set() for number in target.partitions}
        for entry in target.groups:
            offsets[entry.partition].add(entry.offset)
        expiry, size_limit = limits.expiry(target.values, session.now_ms), limits.largest_batch(target.values)
        for number, asked in offsets.items():
            partition, window = target.chosen.topic.partitions[number], target.request.window
            requests[TopicPartition(target.name, number)] = ScanRequest(
                target.chosen, partition, window, sorted(asked), expiry, size_limit
            )
    by_name = {target.name: target for target in targets}
    for key, found in scan_partitions(requests, session.progress).items():
        by_name[key.topic].scans[key] = found


def _read_progress(session: Session, targets: Sequence[RestoreTarget]) -> None:
    begun = {target.name: target for target in targets if target.job}
    jobs = [target.job for target in targets if target.job]
    known = {key: Position(0, start) for job in jobs for key, start in job.start_offsets.items()}
    for key, position in find_positions(session.cluster, {job.topic: job.producer_id for job in jobs}, known).items():
        begun[key.topic].written[key] = position.written
