"""From the options to the prepared work: read the facts, choose the routes, and read what each route needs."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import assert_never

from ..._archive.catalog import Catalog
from ..._archive.manifest import GroupOffset
from ..._archive.oso.archive import OsoArchive
from ..._archive.reading.scan import PartitionScan, ScanRequest, scan_partitions
from ..._backup.pipeline.writers import live_writers
from ..._engine.session import Session
from ..._errors import Problem, raise_all
from ..._model.topics import TopicPartition
from ..._topics.deletion import read_logs_to_delete
from ..offsets.kinds import Offsets
from ..offsets.new import plan_new_offsets
from ..offsets.original.read import plan_original_offsets
from ..offsets.records import TopicRecords
from ..options import ORIGINAL, RestoreOptions
from . import groups, limits
from .access import TopicAcls, read_acls_to_add
from .borrowed import configs_to_borrow, refused_configs
from .configs import TopicConfig, read_configs
from .facts import read_facts
from .merge import PlannedMerge, plan_merges
from .route import Append, Conflict, Create, Fill, Finished, Intact, Merge, Replace, Resume, Work, choose_route
from .state import RestoreState, TopicRestore
from .target import Routed, Target

Scans = Mapping[TopicPartition, PartitionScan]


def read_state(session: Session, options: RestoreOptions, catalog: Catalog) -> RestoreState:
    targets, settled, problems = list[Routed[Work]](), list[Target](), list[Problem]()
    for facts in read_facts(session, options, catalog):
        match route := choose_route(options, facts):
            case Conflict(problem):
                problems.append(problem)
            case Finished() | Intact():
                settled.append(Routed(facts, route))
            case Create() | Fill() | Append() | Replace() | Merge() | Resume():
                targets.append(Routed(facts, route))
            case _:
                assert_never(route)
    problems += groups.missing_groups(options, targets, others_done=bool(settled or problems))
    problems += _damaged_snapshots(options, targets)
    # Before the backup is read, which may take long.
    raise_all(problems)
    config_state, configs = read_configs(session, options, [*targets, *settled])
    return RestoreState(
        restores=_prepare(session, options, targets, configs),
        settled=settled,
        configs=config_state,
        logs_to_delete=read_logs_to_delete(session, [each.topic_to_delete for each in targets if each.topic_to_delete]),
        brokers=len(session.cluster.brokers),
        cluster_id=session.cluster.id,
        now_ms=session.now_ms,
    )


def _prepare(
    session: Session, options: RestoreOptions, targets: Sequence[Routed[Work]], configs: Mapping[str, TopicConfig]
) -> list[TopicRestore]:
    if not targets:
        return []
    cluster, writing = session.cluster, [target for target in targets if target.writing]
    placed = {target.name: groups.wanted_groups(options, target) for target in writing}
    readers = groups.read_topic_readers(cluster, writing, placed)
    # New offsets can be written beside a producer. A merge must also have the old records first.
    alone = (each for each in targets if each.merges or each.request.offsets == ORIGINAL)
    writers = live_writers(cluster, [each.topic_to_delete for each in alone if each.topic_to_delete])
    merges = plan_merges(session, options, [target for target in targets if target.merges], configs)
    acls = read_acls_to_add(session, options, targets)
    scans = _scan(session, targets, configs, placed)
    wanted = {
        each.name: configs_to_borrow(options, each, configs[each.name], scans[each.name], session.now_ms, cluster.id)
        for each in writing
    }
    refused = refused_configs(cluster, options, writing, configs, wanted)
    offsets = _plan_offsets(session, options, targets, configs, scans, merges)
    restores = []
    for target in targets:
        name, not_borrowed = target.name, refused.get(target.name, {})
        borrow = {key: value for key, value in wanted.get(name, {}).items() if key not in not_borrowed}
        restores.append(
            TopicRestore(
                facts=target.facts,
                route=target.route,
                config=configs[name],
                scans=scans[name],
                offsets=offsets[name],
                borrow={**borrow, **offsets[name].borrow},
                not_borrowed=not_borrowed,
                groups=placed.get(name, ()),
                readers=readers.get(name, groups.TopicReaders()),
                writers=writers.get(name, ()),
                acls=acls.get(name, TopicAcls()),
                merge=merges.get(name),
                holds_markers=_holds_markers(options, target, scans[name]),
            )
        )
    return restores


def _scan(
    session: Session,
    targets: Sequence[Target],
    configs: Mapping[str, TopicConfig],
    placed: Mapping[str, Sequence[GroupOffset]],
) -> dict[str, Scans]:
    requests = {}
    for target in targets:
        offsets: dict[int, set[int]] = {number: set() for number in target.partitions}
        for entry in placed.get(target.name, ()):
            offsets[entry.partition].add(entry.offset)
        if target.continues_backup:
            for number, asked in offsets.items():
                if asked and number in target.facts.spans:
                    asked.add(target.facts.spans[number].start)
        values = configs[target.name].values
        expiry, size_limit = limits.expiry(values, session.now_ms), limits.largest_batch(values)
        for number, asked in offsets.items():
            partition, window = target.chosen.topic.partitions[number], target.request.window
            requests[TopicPartition(target.name, number)] = ScanRequest(
                target.chosen, partition, window, sorted(asked), expiry, size_limit, limits.largest_record(values)
            )
    found = scan_partitions(requests, session.progress)
    return {target.name: {key: found[key] for key in target.keys} for target in targets}


def _plan_offsets(
    session: Session,
    options: RestoreOptions,
    targets: Sequence[Target],
    configs: Mapping[str, TopicConfig],
    scans: Mapping[str, Scans],
    merges: Mapping[str, PlannedMerge],
) -> dict[str, Offsets]:
    new, original = list[TopicRecords](), list[TopicRecords]()
    for target in targets:
        name, values = target.name, configs[target.name].values
        keeps_expired = "expired" not in options.allow and any(scan.expired for scan in scans[name].values())
        records = TopicRecords(
            name=name,
            saved=target.chosen.topic,
            sources={key: scan.source for key, scan in scans[name].items()},
            existing_topic=target.existing_topic,
            spans=target.spans,
            values=values,
            size_limit=limits.largest_batch(values),
            job=target.job,
            holes_to_come=merges[name].holes if name in merges else 0,
            kept_from=limits.expiry(values, session.now_ms) if keeps_expired else None,
        )
        (original if target.request.offsets == ORIGINAL else new).append(records)

    def refused(wanted: Mapping[str, Mapping[str, str]]) -> Collection[str]:
        return refused_configs(session.cluster, options, targets, configs, wanted)

    return {**plan_new_offsets(session.cluster, new), **plan_original_offsets(session.cluster, original, refused)}


def _damaged_snapshots(options: RestoreOptions, targets: Sequence[Target]) -> Iterator[Problem]:
    for target in targets:
        archive = target.chosen.archive
        why = archive.damaged_snapshots.get(target.request.backup_id) if isinstance(archive, OsoArchive) else None
        if why and not target.job and options.places_groups(target.name == target.request.source):
            yield Problem(why, [groups.WITHOUT_GROUPS])


def _holds_markers(options: RestoreOptions, target: Target, scans: Scans) -> bool:
    archive = target.chosen.archive
    if not isinstance(archive, OsoArchive) or target.job or "unverified" in options.allow:
        return False
    return archive.holds_markers(part.segment for scan in scans.values() for part in scan.source.parts)
