"""Imports between the packages of module_utils point down only, and each library has one home."""

from __future__ import annotations

import ast
import importlib.util

import pytest

from tests.support.environment import ROOT

PACKAGE = "ansible_collections.failsafe.kafka.plugins.module_utils"
MODULE_UTILS = ROOT / "plugins" / "module_utils"
# From the top. Rooms on one floor do not import each other.
FLOORS = [("_task", "_resources"), ("_road",), ("_transfer",), ("_cluster", "_archive"), ("_model",)]
FLOOR = {room: number for number, rooms in enumerate(FLOORS) for room in rooms}
HOMES = {"ansible": "_task", "kafka": "_cluster", "obstore": "_archive"}


def imported_names(source, package):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)


def is_allowed(room, name):
    if name.startswith(f"{PACKAGE}."):
        other = name.removeprefix(f"{PACKAGE}.").partition(".")[0]
        return other == room or FLOOR[other] > FLOOR[room]
    library = name.partition(".")[0]
    return library != "ansible_collections" and HOMES.get(library, room) == room


def forbidden_imports(source, folders):
    return [name for name in imported_names(source, ".".join([PACKAGE, *folders])) if not is_allowed(folders[0], name)]


def test_every_room_has_a_floor():
    assert {file.relative_to(MODULE_UTILS).parts[0] for file in MODULE_UTILS.rglob("*.py")} <= set(FLOOR)


@pytest.mark.parametrize("room", FLOOR)
def test_imports_point_down(room):
    found = {
        str(file.relative_to(ROOT)): forbidden_imports(file.read_text(), file.relative_to(MODULE_UTILS).parent.parts)
        for file in (MODULE_UTILS / room).rglob("*.py")
    }
    assert {file: names for file, names in found.items() if names} == {}


@pytest.mark.parametrize(
    ("folders", "source"),
    [
        (["_model"], "from .._cluster.connection import Connection"),
        (["_cluster"], "def late():\n    from .. import _archive"),
        (["_resources", "topic"], f"import {PACKAGE}._task.runner"),
        (["_road"], "from ansible.module_utils.basic import AnsibleModule"),
    ],
)
def test_a_wrong_import_is_noticed(folders, source):
    assert len(forbidden_imports(source, folders)) == 1
