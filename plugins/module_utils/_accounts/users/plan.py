"""From the wanted SCRAM credentials and those that exist to a plan. Pure."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..._api.scram import Credential
from ..._errors import listed, raise_all
from ..._options.selection import matching_glob
from ..._plan.plan import Change, Plan, Refusal
from .options import ALWAYS, LEAST_ITERATIONS, ON_CHANGE, ON_CREATE, CredentialEntry


class UserState(NamedTuple):
    iterations: Mapping[Credential, int]
    accepted: Mapping[Credential, bool | None] = {}
    """Whether the wanted password logs in. None where that cannot be tried."""
    own: Credential | None = None
    """What the task itself logs in with."""


@dataclass(frozen=True)
class UserChange(Change):
    noun = "user"
    credential: Credential
    old_iterations: int | None
    iterations: int | None = None
    password: str | None = field(default=None, repr=False)
    is_own: bool = False

    @property
    def subject(self) -> str:
        return str(self.credential)

    def before(self) -> Mapping[str, object]:
        return {} if self.old_iterations is None else {"iterations": self.old_iterations, "password": "(hidden)"}

    def after(self) -> Mapping[str, object]:
        return {} if self.iterations is None else {"iterations": self.iterations, "password": "(hidden, new)"}

    def terms(self) -> Mapping[str, Any]:
        return {} if self.iterations is None else {"iterations": self.iterations}


@dataclass(frozen=True)
class CreateUser(UserChange):
    action = "create"


@dataclass(frozen=True)
class UpdateUser(UserChange):
    action = "update"

    def warnings(self) -> Sequence[str]:
        warning = f"This task logs in as {self.credential.user}, so later tasks need the password that it sets"
        return [warning] if self.is_own else []


@dataclass(frozen=True)
class DeleteUser(UserChange):
    action = "delete"

    def refusals(self) -> Sequence[Refusal]:
        reason = f"this task logs in as {self.credential}, which it would delete"
        return [Refusal("lockout", None, reason)] if self.is_own else []


def plan_users(wanted: Sequence[CredentialEntry], prune: Sequence[str], state: UserState) -> Plan:
    changes: list[UserChange] = []
    problems, warnings, untried = [], [], []
    listed_users = {each.credential.user for each in wanted}
    to_delete = {key for key in state.iterations if key.user not in listed_users and matching_glob(key.user, prune)}
    to_delete.update(each.credential for each in wanted if not each.present and each.credential in state.iterations)
    for each in (each for each in wanted if each.present):
        key, old = each.credential, state.iterations.get(each.credential)
        iterations = each.iterations or old or LEAST_ITERATIONS
        if each.password is None and iterations != old:
            need = "does not exist" if old is None else f"has {old} iterations, and changing them hashes it anew"
            problems.append(f"A password is needed, since user {key} {need}")
        elif old is None:
            changes.append(CreateUser(key, None, iterations, each.password))
        elif each.update == ON_CREATE:
            if iterations != old:
                warnings.append(f"User {key} keeps its {old} iterations, since update_password is on_create")
        elif each.update == ALWAYS or iterations != old or state.accepted.get(key) is False:
            changes.append(UpdateUser(key, old, iterations, each.password, key == state.own))
        elif needs_trial(each, state.iterations) and state.accepted.get(key) is None:
            untried.append(key)
    raise_all(problems)
    if untried:
        warnings.append(
            f"The password of {listed(untried)} is left as it is. Kafka shows no password, and this task's listener "
            "does not offer the mechanism to try it. Set update_password to always or on_create"
        )
    changes += [DeleteUser(key, state.iterations[key], is_own=key == state.own) for key in sorted(to_delete)]
    return Plan(changes, warnings)


def needs_trial(wanted: CredentialEntry, iterations: Mapping[Credential, int]) -> bool:
    """Whether only a login can tell if this credential must change."""
    old = iterations.get(wanted.credential)
    same_otherwise = old is not None and wanted.iterations in (None, old)
    return same_otherwise and wanted.update == ON_CHANGE and wanted.password is not None
