"""The options that others stand for: those of `undo`, of `config_file` and of `on_conflict: merge`."""

from __future__ import annotations

from collections.abc import Mapping

from .._archive.catalog import Catalog
from .._engine.session import Session
from .._engine.storage import parse_storage
from .._errors import InputError
from .._options.json_input import parse_json
from .._options.names import text
from .._options.params import Params
from .options import MERGE, ORIGINAL, narrowed_by

_FIX = "Pass the undo key of the task's result, or give storage and backup_id"


def with_implied(session: Session, params: Params) -> Params:
    """What the task gives itself wins."""
    if params["config_file"] is not None:
        from .oso.config import with_config_file

        params = with_config_file(session, params)
    if params["undo"] is not None:
        params = _with_undo(session, params)
    if params["on_conflict"] == MERGE and params["backup_to"] is None and not params["abandon"]:
        params = {**params, "backup_to": params["storage"]}
    return params


def _with_undo(session: Session, params: Params) -> Params:
    undo = params["undo"]
    if isinstance(undo, str) and undo.strip().startswith("{"):
        undo = parse_json(undo.encode(), "undo")
    if not undo:
        raise InputError(f"undo is empty. A task that lost nothing, or had no backup_to, has none. {_FIX}")
    if not isinstance(undo, Mapping) or not {"storage", "backup_id"} <= undo.keys():
        whole_result = isinstance(undo, Mapping) and "changed" in undo
        raise InputError(f"undo is {'a whole task result' if whole_result else 'not an undo'}. {_FIX}")
    if params["backup_id"] not in (None, undo["backup_id"]):
        raise InputError("undo names its own backup. Leave backup_id out")
    implied = {"storage": undo["storage"], "backup_id": undo["backup_id"], "offsets": ORIGINAL}
    if not narrowed_by(params):
        implied["on_conflict"] = MERGE
    params = {**params, **{name: value for name, value in implied.items() if params[name] is None}}
    if params["topics"] is None and params["pattern"] is None and not params["abandon"]:
        # By name, since max_topics is for patterns that match more than was meant.
        catalog = Catalog(parse_storage(params, session.environ).open())
        params["topics"] = catalog.topic_names(text(params["backup_id"], "the backup_id of undo"))
    return params
