"""What kafka_backup plans to remove, from a history alone."""

from __future__ import annotations

import pytest
from ansible_collections.failsafe.kafka.plugins.module_utils._archive.history import HeldTopic, History, Outline
from ansible_collections.failsafe.kafka.plugins.module_utils._archive.retention import Keep
from ansible_collections.failsafe.kafka.plugins.module_utils._backup.options import BackupOptions
from ansible_collections.failsafe.kafka.plugins.module_utils._backup.plan import BackupState, plan_backup
from ansible_collections.failsafe.kafka.plugins.module_utils._options.selection import Selection

DAY = 86_400_000
NOW = 1000 * DAY


def backup(name, days_old, purpose="backup", topic_id="id", has_records=True, cluster="ours"):
    return Outline(name, cluster, NOW - days_old * DAY, purpose, frozenset({HeldTopic("t", topic_id, has_records)}))


def plan(backups, keep, allow=(), being_restored=()):
    options = BackupOptions(None, False, None, Selection(("t",)), keep, allow=frozenset(allow))
    history = History._make([None] * len(History._fields))._replace(backups=backups, unreadable={})
    state = BackupState("storage", history, NOW, "ours", being_restored=frozenset(being_restored))
    return plan_backup(options, state)


def removed(*args, **options):
    return [change.backup_id for change in plan(*args, **options).changes]


@pytest.mark.parametrize(
    ("keep", "gone"),
    [
        (Keep(last=2), ["a", "b"]),
        (Keep(within_ms=15 * DAY), ["a"]),
        (Keep(last=1, within_ms=5 * DAY), ["a", "b"]),
        (Keep(periods={"daily": 2}), ["a", "c"]),
    ],
)
def test_a_backup_stays_if_any_rule_keeps_it(keep, gone):
    assert removed([backup("a", 20), backup("b", 10), backup("c", 1), backup("d", 1)], keep) == gone


def test_an_undo_stays_for_its_time_and_is_not_among_the_last():
    history = [backup("old undo", 40, "undo"), backup("a", 9), backup("undo", 8, "undo"), backup("b", 1)]
    assert removed(history, Keep(last=2)) == ["old undo"]


def test_another_clusters_backups_stay():
    assert removed([backup("theirs", 9, cluster="theirs"), backup("a", 2), backup("b", 1)], Keep(last=1)) == ["a"]


@pytest.mark.parametrize(
    ("later", "being_restored", "guard"),
    [({"topic_id": "another"}, (), "last_copy"), ({"has_records": False}, (), "last_copy"), ({}, ["a"], "in_use")],
)
def test_the_way_back_is_spared_with_a_warning_until_allowed(later, being_restored, guard):
    history = [backup("a", 2), backup("b", 1, **later)]
    spared = plan(history, Keep(last=1), being_restored=being_restored)
    assert (spared.changes, f"allow: [{guard}]" in spared.warnings[0]) == ([], True)
    assert removed(history, Keep(last=1), allow=[guard], being_restored=being_restored) == ["a"]
