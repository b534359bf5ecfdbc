"""A backup before it is written: the topics as they are now, with whatever the storage already holds of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from ..._api.epochs import read_epoch_ends
from ..._archive.archive import Listing
from ..._archive.manifest import PartitionBackup, Segment, TopicBackup
from ..._archive.manifest_json import ManifestError
from ..._archive.native import NativeArchive
from ..._archive.unfinished import read_notes
from ..._client.cluster import Cluster
from ..._model.topics import TopicPartition
from ..._runtime.progress import Progress
from .reuse import fitting, uncovered, without_crumbs
from .source import Source

Segments = Mapping[TopicPartition, Iterable[Segment]]
# Each backup adds a segment to every partition that grew, so a manifest would in time outgrow memory and its limit.
_MANY_SEGMENTS = 50_000


@dataclass(frozen=True, slots=True)
class Draft:
    topics: tuple[TopicBackup, ...]
    must_be_whole: frozenset[TopicPartition] = frozenset()  # they share older segments: see Stretch
    compacted: frozenset[TopicPartition] = frozenset()
    same_as: str | None = None  # a finished backup that already holds exactly this
    warnings: tuple[str, ...] = ()


@dataclass(slots=True)
class _Earlier:
    """The newest finished copy of each topic."""

    topics: dict[str, TopicBackup] = field(default_factory=dict)
    same_as: str | None = None
    same_segments: list[Segment] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def partitions_of(topics: Iterable[TopicBackup]) -> dict[TopicPartition, PartitionBackup]:
    return {TopicPartition(topic.name, each.partition): each for topic in topics for each in topic.partitions}


def with_partitions(
    topics: Iterable[TopicBackup], partitions: Mapping[TopicPartition, PartitionBackup]
) -> tuple[TopicBackup, ...]:
    return tuple(
        replace(
            topic,
            partitions=tuple(partitions.get(TopicPartition(topic.name, p.partition), p) for p in topic.partitions),
        )
        for topic in topics
    )


def has_id(topic: TopicBackup) -> bool:
    """Without one, as under an inter-broker protocol before 2.8, what is stored may be of an earlier namesake."""
    return not str(topic.topic_id).startswith("name:")


def new_offsets(topic: TopicBackup) -> int:
    return sum(end - start for partition in topic.partitions for start, end in uncovered(partition))


def state_of(topic: TopicBackup) -> TopicBackup:
    """What must be equal for there to be nothing new."""
    ranges = tuple(PartitionBackup(p.partition, p.start_offset, p.end_offset, 0) for p in topic.partitions)
    return replace(topic, taken_at=0, intent=None, partitions=ranges)


def make_draft(
    cluster: Cluster, archive: NativeArchive, listing: Listing, source: Source, verify: Progress | None = None
) -> Draft:
    """Writes nothing. With `verify`, every byte that would be shared is read first, to leave out damage."""
    earlier = _earlier(cluster.id, archive, listing, source)
    wanted = partitions_of(source.topics)
    finished = {
        key: fitting(each.segments, wanted[key].start_offset, wanted[key].end_offset)
        for key, each in partitions_of(earlier.topics.values()).items()
        if key in wanted
    }
    noted, recent = _noted(cluster.id, archive, source)
    # If a log still holds a backup's last segment, it holds all that came before.
    claims = {key: [*finished.get(key, ())[-1:], *noted.get(key, ())] for key in finished.keys() | noted.keys()}
    rewritten = _rewritten(cluster, claims)
    partitions, must_be_whole = {}, set()
    for key, each in wanted.items():
        old = () if rewritten.intersection(finished.get(key, ())[-1:]) else finished.get(key, ())
        notes = [segment for segment in noted.get(key, ()) if segment not in rewritten]
        lately = [segment for segment in notes if segment in recent]
        if any(segment.compacted for segment in lately) or (not old and lately == notes):
            # Carrying on from a run that was just killed is no different from one slow run.
            candidates = lately
        else:
            candidates = [*old, *(segment for segment in notes if not segment.compacted)]
            must_be_whole.add(key)
        partitions[key] = replace(each, segments=fitting(candidates, each.start_offset, each.end_offset))
    topics, problems = without_damage(archive, with_partitions(source.topics, partitions), verify)
    shared = {segment for topic in topics for segment in topic.segments()}
    same_as = earlier.same_as if shared.issuperset(earlier.same_segments) else None
    if (
        same_as is None
        and sum(1 for topic in earlier.topics.values() for _segment in topic.segments()) > _MANY_SEGMENTS
    ):
        swept = {key: replace(p, segments=without_crumbs(p.segments)) for key, p in partitions_of(topics).items()}
        topics = with_partitions(topics, swept)
    return Draft(
        topics=topics,
        must_be_whole=frozenset(must_be_whole),
        compacted=frozenset(key for key in wanted if key.topic in source.tombstone_ms),
        same_as=same_as,
        warnings=(*source.warnings, *earlier.warnings, *problems),
    )


def without_damage(
    archive: NativeArchive, topics: tuple[TopicBackup, ...], verify: Progress | None = None
) -> tuple[tuple[TopicBackup, ...], list[str]]:
    """The topics less their segments that cannot be relied on, and a warning if there were any."""
    segments = [segment for topic in topics for segment in topic.segments()]
    problems = archive.absent(segments) if verify is None else read_back(archive, segments, verify)
    if not problems:
        return topics, []
    partitions = {
        key: replace(each, segments=tuple(segment for segment in each.segments if segment not in problems))
        for key, each in partitions_of(topics).items()
    }
    warning = (
        f"{next(iter(problems.values()))}. Earlier backups that use it are damaged ({len(problems)} segments in all); "
        "this one reads those records from Kafka again"
    )
    return with_partitions(topics, partitions), [warning]


def read_back(archive: NativeArchive, segments: list[Segment], progress: Progress) -> dict[Segment, str]:
    meter = progress.meter("Reading the backup back", sum(segment.size for segment in segments))
    return archive.damaged(segments, lambda segment: meter.advance(segment.size, segment.size))


def _earlier(cluster_id: str, archive: NativeArchive, listing: Listing, source: Source) -> _Earlier:
    wanted = {topic.name: topic for topic in source.topics}
    identities = {(topic.name, topic.topic_id) for topic in source.topics if has_id(topic)}
    earlier = _Earlier()
    for summary in reversed(listing.backups):
        held = {topic.name for topic in summary.topics if (topic.name, topic.topic_id) in identities}
        if summary.cluster_id != cluster_id or not held - earlier.topics.keys():
            continue
        try:
            backup = archive.load(summary.backup_id)
        except ManifestError as error:
            earlier.warnings.append(str(error))
            continue
        topics = [topic for topic in (backup.topics if backup else ()) if topic.name in held]
        # A newer copy that differs is the one that `latest` would restore, so this one does not stand for now.
        copies = [*topics, *earlier.topics.values()]
        if len(topics) == len(wanted) and all(state_of(topic) == state_of(wanted[topic.name]) for topic in copies):
            earlier.same_as = summary.backup_id
            earlier.same_segments = [segment for topic in topics for segment in topic.segments()]
            earlier.topics.clear()
        for topic in topics:
            earlier.topics.setdefault(topic.name, topic)
    earlier.warnings += listing.unreadable.values()
    return earlier


def _noted(
    cluster_id: str, archive: NativeArchive, source: Source
) -> tuple[dict[TopicPartition, list[Segment]], set[Segment]]:
    """What unfinished runs uploaded, and which of it is so recent that no tombstone can have come and gone since."""
    wanted = {topic.name: topic for topic in source.topics if has_id(topic)}
    noted: defaultdict[TopicPartition, list[Segment]] = defaultdict(list)
    recent: set[Segment] = set()
    for note in read_notes(archive.storage):
        if note.contents is None or note.contents.cluster_id != cluster_id:
            continue
        for topic in note.contents.topics:
            if topic.name not in wanted or topic.topic_id != wanted[topic.name].topic_id:
                continue
            for key, each in partitions_of([topic]).items():
                noted[key] += each.segments
            age = wanted[topic.name].taken_at - topic.taken_at
            # A share may hold the segments of much older backups.
            if note.run and age * 2 < source.tombstone_ms.get(topic.name, float("inf")):
                recent.update(topic.segments())
    return noted, recent


def _rewritten(cluster: Cluster, claims: Segments) -> set[Segment]:
    """The segments whose records the log may no longer hold at those offsets, after an unclean election."""
    epochs = {key: sorted({segment.leader_epoch for segment in segments}) for key, segments in claims.items()}
    ends = {}
    while asked := {key: left.pop() for key, left in epochs.items() if left}:
        ends.update({(key, asked[key]): end for key, end in read_epoch_ends(cluster, asked).items()})
    return {
        segment
        for key, segments in claims.items()
        for segment in segments
        if ends.get((key, segment.leader_epoch), -1) < segment.end_offset
    }
