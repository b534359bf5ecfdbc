"""Borrowing a topic's configs and giving them back, with the journal written first."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from .._api.configs import alter_configs, confirm_topic_configs, read_topic_configs
from .._api.topics import list_topics
from .._errors import ClusterError, listed, raise_all
from .._model.configs import Configs, Edits, overrides
from .._model.topics import Topic
from .._protocol import codes
from .borrowed_config import BorrowedConfig
from .journal import Journal

BORROW = "borrow"


class OriginalConfigs(NamedTuple):
    configs: dict[str, Configs]
    """By topic name, as they are once every loan is given back."""
    borrowed_configs: dict[str, BorrowedConfig]


def borrowed_on(journal: Journal, topics: Collection[Topic]) -> dict[str, BorrowedConfig]:
    bodies = {topic.name: journal.get(BORROW, topic.identity) for topic in topics}
    return {name: BorrowedConfig.from_journal(body) for name, body in bodies.items() if body}


def read_original_configs(
    journal: Journal, topics: Collection[Topic], keys: Collection[str] | None = None
) -> OriginalConfigs:
    """The topics' real configs, seen through any borrowed values. Mind `journal.blind_spot`."""
    subjects = {(BORROW, topic.identity) for topic in topics}
    for _attempt in journal.cluster.backoff():
        lent = {key for borrowed_config in borrowed_on(journal, topics).values() for key in borrowed_config.borrowed}
        wanted = None if keys is None else {*keys, *lent}
        configs = read_topic_configs(journal.cluster, [topic.name for topic in topics], wanted)
        # A loan taken or repaid while we read could make borrowed values look real.
        if not topics or subjects.isdisjoint(journal.refresh()):
            borrowed_configs = borrowed_on(journal, topics)
            originals = {
                name: borrowed_config.reverted(configs[name]) for name, borrowed_config in borrowed_configs.items()
            }
            # The task that resumes a loan borrows all of it again.
            borrowed_configs = {
                name: borrowed_config if borrowed_config.resumable else borrowed_config.outstanding(configs[name])
                for name, borrowed_config in borrowed_configs.items()
            }
            return OriginalConfigs(configs | originals, borrowed_configs)
    raise ClusterError("Other runs keep borrowing these topics' configs. Let them end, and run this task again")


def borrow(
    journal: Journal,
    topics: Collection[Topic],
    values: Mapping[str, Mapping[str, str]],
    purpose: str,
    *,
    resumable: bool = False,
) -> None:
    """Set `values`, by topic name, until `give_back`. Hold the topics first. Taking a resumable loan again is fine."""
    cluster = journal.cluster
    forget_deleted(journal)
    earlier = borrowed_on(journal, topics)
    unfinished = [
        borrowed_config
        for borrowed_config in earlier.values()
        if borrowed_config.resumable and borrowed_config.purpose != purpose
    ]
    raise_all(
        (
            f"{borrowed_config.topic} has an unfinished {borrowed_config.purpose}. Run that again first"
            for borrowed_config in unfinished
        ),
        ClusterError,
    )
    revert_borrowed(journal, topics, resumable_too=False)
    keys = {key for topic in topics for key in values[topic.name]}
    keys.update(key for borrowed_config in earlier.values() for key in borrowed_config.borrowed)
    originals = read_original_configs(journal, topics, keys)
    borrowed_configs = {}
    for topic in topics:
        configs = originals.configs[topic.name]
        kept = originals.borrowed_configs[topic.name].borrowed if topic.name in originals.borrowed_configs else {}
        borrowed = {**kept, **values[topic.name]}
        original = {key: overrides(configs).get(key) for key in borrowed}
        effective = {key: configs[key].value if key in configs else None for key in borrowed}
        borrowed_configs[topic.identity] = BorrowedConfig(
            topic.name, topic.id, purpose, borrowed, original, effective, resumable
        )
    # A cancel waits, or its undoing could overtake the request that it undoes.
    with cluster.cancellation.shield():
        journal.write(
            BORROW, {identity: borrowed_config.to_journal() for identity, borrowed_config in borrowed_configs.items()}
        )
        _alter(
            journal,
            {borrowed_config.topic: borrowed_config.borrowed for borrowed_config in borrowed_configs.values()},
            f"borrow for the {purpose}",
        )


def revert_borrowed(journal: Journal, topics: Collection[Topic], *, resumable_too: bool = True) -> None:
    """Repay whatever loans these topics have, each in one request. Hold the topics first."""
    borrowed_configs = {
        name: borrowed_config
        for name, borrowed_config in borrowed_on(journal, topics).items()
        if resumable_too or not borrowed_config.resumable
    }
    if not borrowed_configs:
        return
    cluster = journal.cluster
    with cluster.cancellation.shield():
        # Configs are altered by name, and a namesake made since owes nothing.
        existing = list_topics(cluster, list(borrowed_configs)).topics
        owing = {
            name: borrowed_config
            for name, borrowed_config in borrowed_configs.items()
            if name in existing and existing[name].id == borrowed_config.topic_id
        }
        configs = read_topic_configs(
            cluster, owing, {key for borrowed_config in owing.values() for key in borrowed_config.borrowed}
        )
        # A key that still shows its original is sent too: the broker that answered may not have heard of the loan yet.
        _alter(
            journal,
            {name: borrowed_config.outstanding(configs[name]).original for name, borrowed_config in owing.items()},
            "give back",
        )
        journal.write(BORROW, {topic.identity: None for topic in topics if topic.name in borrowed_configs})


@contextmanager
def borrowed(
    journal: Journal, topics: Collection[Topic], values: Mapping[str, Mapping[str, str]], purpose: str
) -> Iterator[None]:
    """A loan for the length of a block. After a kill, the next run on each topic gives it back."""
    try:
        if topics:
            borrow(journal, topics, values, purpose)
        yield
    finally:
        revert_borrowed(journal, topics, resumable_too=False)


def forget_deleted(journal: Journal, kind: str = BORROW) -> None:
    """Drop the entries of one kind whose `topic` and `topic_id` name a topic that no longer exists."""
    bodies = {subject: entry.body for subject, entry in journal.entries(kind).items()}
    listing = list_topics(journal.cluster, sorted({body["topic"] for body in bodies.values()}))
    ids = {name: topic.id for name, topic in listing.topics.items()}
    gone = [
        subject
        for subject, body in bodies.items()
        if body["topic"] not in listing.hidden and ids.get(body["topic"], "gone") != body["topic_id"]
    ]
    journal.write(kind, dict.fromkeys(gone))


def _alter(journal: Journal, edits: Mapping[str, Edits], doing: str) -> None:
    results = alter_configs(journal.cluster, edits)
    failed = {name: outcome for name, outcome in results.items() if outcome.code not in (0, codes.UNKNOWN_TOPIC)}
    confirm_topic_configs(journal.cluster, {name: edits[name] for name in results if not results[name].code})
    raise_all(
        (
            f"Cannot {doing} {listed(edits[name])} of {name}: {outcome.explanation}. "
            "The journal keeps the original values for the next run"
            for name, outcome in failed.items()
        ),
        ClusterError,
    )
