"""`erase_keys`: remove some keys' records from every backup in a storage. It needs no cluster."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from .._archive.erasing import Eraser, Found, find_keys
from .._archive.erasures import Erasure, read_erasures, write_erasures
from .._archive.foreign import HeaderRules, foreign_archives
from .._archive.history import History, read_history
from .._archive.layout import UNFINISHED
from .._archive.locks import BACKUP, REMOVAL, Lock
from .._archive.native import NativeArchive
from .._archive.pins import pinned
from .._archive.removal import find_litter, sweep
from .._client.settings import resolve_protected_topics
from .._engine.pinned import Pinned
from .._engine.resource import Resource
from .._engine.session import Session
from .._engine.storage import parse_storage
from .._errors import InputError, StorageError, listed
from .._options.params import Params
from .._options.record_data import record_keys
from .._options.selection import Selection
from .._plan.guards import refusals_by_name
from .._plan.plan import Change, Drift, Plan, Refusal
from .._runtime.backoff import Backoff
from .._units import counted
from .options import KEEP_OPTIONS

_FOR_BACKING_UP = ("backup_id", "shard", "follow", "interval", "full", *KEEP_OPTIONS)


@dataclass(frozen=True)
class Erase(Change):
    action = "erase_keys_of"
    noun = "topic"
    topic: str
    keys: frozenset[bytes]
    records: int
    backup_ids: Sequence[str]
    refused: Sequence[Refusal]

    @property
    def subject(self) -> str:
        return self.topic

    def before(self) -> Mapping[str, object]:
        return {"keys": len(self.keys), "their records": self.records, "in backups": listed(self.backup_ids) or "none"}

    def after(self) -> Mapping[str, object]:
        return {"keys": len(self.keys), "their records": 0, "later backups": "leave their old records out"}

    def terms(self) -> Mapping[str, Any]:
        """A plan is shown and stored, so it does not hold the keys."""
        digest = hashlib.sha256(repr(sorted(self.keys)).encode()).hexdigest()[:8]
        return {"keys": len(self.keys), "keys_digest": digest, "records": self.records}

    def within(self, approved: Mapping[str, Any]) -> Self:
        if approved.get("keys_digest") != self.terms()["keys_digest"]:
            raise Drift("the plan was made for other keys")
        return self

    def refusals(self) -> Sequence[Refusal]:
        reason = (
            f"{counted(self.records, 'record')} of {self.topic} would be erased for good, "
            f"from {counted(len(self.backup_ids), 'backup')}"
        )
        return [Refusal("data_loss", self.topic, reason), *self.refused]


class EraseState(NamedTuple):
    history: History
    topics: Sequence[str]
    found: Found
    listed_already: frozenset[str]
    """The topics whose later backups leave these keys out already."""
    being_restored: frozenset[str]


class EraseResource(Resource[EraseState]):
    def __init__(self, session: Session, params: Params) -> None:
        super().__init__(session)
        others = [name for name in _FOR_BACKING_UP if params[name] not in (None, False)]
        if others := others + ["state: absent"] * (params["state"] == "absent"):
            raise InputError(
                f"erase_keys changes every backup in the storage, and takes none. Leave out {listed(others)}"
            )
        self._keys = record_keys(params["erase_keys"], "erase_keys", params["key_format"])
        self._selection = Selection.from_params(params)
        self._protected = resolve_protected_topics(session.connection_params, session.environ)
        self._pinned = Pinned.parse(session.environ).untouchable
        self._storage = parse_storage(params, session.environ)
        self._archive = NativeArchive(self._storage.open())

    def read(self) -> EraseState:
        storage, history = self._archive.storage, read_history(self._archive)
        held = {topic.name for topics in {backup.topics for backup in history.backups} for topic in topics}
        topics = self._selection.choose(held)
        lacking = [name for name in self._selection.wanted_names if name not in held]
        if lacking or not topics:
            wanted = listed(lacking or self._selection.patterns)
            raise InputError(
                f"No backup in {storage.location} holds {wanted}. They hold: {listed(sorted(held)) or 'nothing'}"
            )
        erasures = read_erasures(storage)
        done = (
            name
            for name in topics
            if all(any(each.lists(key) for each in erasures.get(name, ())) for key in self._keys)
        )
        found = find_keys(self._archive, history, topics, self._keys, self.session.progress)
        self._state = EraseState(history, topics, found, frozenset(done), frozenset(pinned(storage).values()))
        self._warn_of_copies_out_of_reach(found)
        return self._state

    def _warn_of_copies_out_of_reach(self, found: Found) -> None:
        storage = self._archive.storage
        if found.files and storage.keeps_versions(min(found.files)):
            self.session.warn("The bucket keeps old versions of files, which hold the erased records until they expire")
        if foreign := [
            each.backup_id for tool in foreign_archives(storage, HeaderRules()) for each in tool.listing().backups
        ]:
            self.session.warn(f"Backup {listed(foreign)} was written by another tool, and nothing is erased from it")

    def plan(self, state: EraseState) -> Plan:
        changes = []
        for name in state.topics:
            records, backup_ids = state.found.records.get(name, 0), sorted(state.found.backup_ids.get(name, ()))
            refused = [
                Refusal(
                    "in_use", name, f"an unfinished restore needs backup {backup_id} as it is. Finish or abandon it"
                )
                for backup_id in state.being_restored.intersection(backup_ids)
            ]
            refused += refusals_by_name(name, self._protected, self._pinned)
            if records or state.found.files or name not in state.listed_already:
                changes.append(Erase(name, self._keys, records, backup_ids, refused))
        return Plan(changes)

    def validate(self, plan: Plan) -> None:
        self._archive.storage.check_writable()

    def apply(self, plan: Plan) -> None:
        archive, topics, found = self._archive, [change.topic for change in plan.of(Erase)], self._state.found
        with Lock(archive.storage, REMOVAL) as lock:
            self._wait_for_backups(lock)
            history = read_history(archive)
            if history.manifests != self._state.history.manifests or topics != self._state.topics:
                found = find_keys(archive, history, topics, self._keys, self.session.progress)
            now_ms = self.session.now_ms
            write_erasures(
                archive.storage, [Erasure.of(name, now_ms, found.ends.get(name, {}), self._keys) for name in topics]
            )
            self.session.record_partly(plan.changes)
            # What unfinished backups have uploaded may hold the keys too.
            archive.storage.delete([file.key for file in archive.storage.entries(UNFINISHED)])
            Eraser(archive, lock, self._keys, found).rewrite(history)
            if why := sweep(archive, lock, find_litter(archive, history, (), lock.others())).postponed:
                raise StorageError(
                    f"No backup holds the keys any longer, but their old files remain: {why}. Run the task again"
                )
        self.session.record(plan.changes)

    def _wait_for_backups(self, lock: Lock) -> None:
        for _attempt in Backoff(self._storage.timeout):
            if not any(other.alive and other.kind == BACKUP for other in lock.others()):
                return
        raise StorageError(
            "Nothing was erased, since a backup is running. Run the task again after it, or raise timeout"
        )

    def confirm(self, plan: Plan) -> None:
        topics = [change.topic for change in plan.of(Erase)]
        left = find_keys(self._archive, read_history(self._archive), topics, self._keys, self.session.progress)
        if left.records:
            raise StorageError(f"The backups of {listed(left.records)} still hold some of the keys. Run the task again")

    def report(self, state: EraseState, plan: Plan) -> Mapping[str, object]:
        changes = plan.of(Erase)
        return {
            "storage": self._archive.storage.location,
            "topics": list(state.topics),
            "records_erased": sum(change.records for change in changes),
            "rewritten": sorted({backup_id for change in changes for backup_id in change.backup_ids}),
        }
