"""kafka_storage_key: the keys that open an encrypted storage."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from .._engine.resource import Resource
from .._engine.session import Session
from .._engine.storage import parse_storage
from .._errors import InputError, StorageError
from .._options.params import Params
from .._plan.plan import Change, Plan
from .._storage.encryption.keyring import MOST_KEYS, EncryptionKey, Keyring, Unlocked
from .._storage.encryption.storage import EncryptedStorage
from .._storage.options import KEY_VARIABLE, StorageOptions


class StorageKeyOptions(NamedTuple):
    storage: StorageOptions
    own_key: EncryptionKey
    key: EncryptionKey
    present: bool

    @classmethod
    def parse(cls, params: Params, environ: Mapping[str, str]) -> Self:
        storage, key = parse_storage(params, environ), EncryptionKey.parse(params["key"], "key")
        present = params["state"] == "present"
        if storage.encryption_key is None:
            raise InputError(f"Set encryption_key, or {KEY_VARIABLE}, to a key that opens the storage already")
        if key == storage.encryption_key and not present:
            raise InputError(
                "A key cannot retire itself, so that a storage always keeps one. "
                "Add the new key first, and then give that one as encryption_key"
            )
        return cls(storage, storage.encryption_key, key, present)


class KeyState(NamedTuple):
    unlocked: Unlocked | None
    files: Sequence[str]
    files_of_key: Sequence[str]
    keeps_versions: bool


@dataclass(frozen=True)
class _KeyChange(Change):
    noun = "storage"
    location: str
    files: Sequence[str]

    @property
    def subject(self) -> str:
        return self.location

    def before(self) -> Mapping[str, object]:
        return {"keys": len(self.files)}


@dataclass(frozen=True)
class AddKey(_KeyChange):
    action = "add_a_key_to"
    count: int

    def after(self) -> Mapping[str, object]:
        return {"keys": len(self.files) + self.count}


@dataclass(frozen=True)
class RetireKey(_KeyChange):
    action = "retire_a_key_of"
    retired: Sequence[str]
    unlocked: Unlocked

    def after(self) -> Mapping[str, object]:
        return {"keys": len(self.files) - len(self.retired), "retired": ", ".join(self.retired)}


class StorageKeyResource(Resource[KeyState]):
    def __init__(self, session: Session, params: Params) -> None:
        super().__init__(session)
        self._options = StorageKeyOptions.parse(params, session.environ)
        self._storage = self._options.storage.open_as_stored()
        self._keyring = Keyring(self._storage)

    def read(self) -> KeyState:
        unlocked = EncryptedStorage(self._storage, self._options.own_key).unlocked
        found = self._keyring.opened_by(self._options.key)
        return KeyState(unlocked, self._keyring.files(), found, any(map(self._storage.keeps_versions, found)))

    def plan(self, state: KeyState) -> Plan:
        options, location = self._options, self._storage.location
        if options.present == bool(state.files_of_key) and state.unlocked:
            return Plan([])
        if options.present:
            if len(state.files) >= MOST_KEYS:
                raise InputError(f"The storage {location} has {MOST_KEYS} keys, which is the limit. Retire one first")
            return Plan([AddKey(location, state.files, 1 if state.unlocked else len({options.own_key, options.key}))])
        if state.unlocked is None:
            raise InputError(f"There is no encrypted storage at {location}, so no key was retired. Check its path")
        kept = "The bucket keeps old versions, so the retired key's file can be read until its version expires"
        change = RetireKey(location, state.files, state.files_of_key, state.unlocked)
        return Plan([change], warnings=[kept] if state.keeps_versions else [])

    def validate(self, plan: Plan) -> None:
        if plan.of(AddKey):
            self._storage.check_writable()

    def apply(self, plan: Plan) -> None:
        own_key, key = self._options.own_key, self._options.key
        if plan.of(AddKey):
            master_key = self._keyring.establish(own_key).master_key
            if key != own_key:
                self._keyring.add(key, master_key)
        for change in plan.of(RetireKey):
            self._storage.delete(change.retired)
            # Two tasks may each retire the other's key at once.
            if not self._keyring.files():
                self._keyring.add(own_key, change.unlocked.master_key)
        self.session.record(plan.changes)

    def confirm(self, plan: Plan) -> None:
        if bool(self._keyring.opened_by(self._options.key)) != self._options.present:
            raise StorageError(f"Another task changed the keys of {self._storage.location} meanwhile. Run this again")
