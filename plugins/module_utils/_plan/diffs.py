"""A plan for people: Ansible's diff, and a sentence."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from .._units import counted, show_size
from .plan import Change, Loss

_MOST_SHOWN = 50
_MOST_LINES = 64


def diff_of(changes: Sequence[Change]) -> list[dict[str, str]]:
    """One entry a change or heading. Of a large plan, those that lose the most are shown and the rest are summed up."""
    if len(changes) <= _MOST_SHOWN:
        return _entries(changes)
    ranked = sorted(changes, key=lambda change: -sum(loss.records + 1 for loss in change.losses()))
    rest = f"... and {summary(ranked[_MOST_SHOWN:])}. The returned plan lists every change.\n"
    return [*_entries(ranked[:_MOST_SHOWN]), {"prepared": rest}]


def _entries(changes: Sequence[Change]) -> list[dict[str, str]]:
    entries: dict[object, dict[str, str]] = {}
    for index, change in enumerate(changes):
        entry, heading = _entry(change), change.heading
        if heading is None:
            entries[index] = entry
            continue
        earlier = entries.get(heading, {})
        sides = {side: earlier.get(side, "") + entry[side] for side in ("before", "after")}
        entries[heading] = {"before_header": heading, "after_header": heading, **sides}
    return list(entries.values())


def _entry(change: Change) -> dict[str, str]:
    losses = change.losses()
    cost = f"# loses {_extent(losses)}\n" if losses else ""
    return {
        "before_header": f"{change.noun.replace('_', ' ')} {change.subject}",
        "after_header": str(change),
        "before": _lines(change.before()),
        "after": _lines(change.after()) + cost,
    }


def _lines(fields: Mapping[str, object]) -> str:
    lines = [f"{key}: {_shown(value)}\n" for key, value in fields.items()]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"... and {len(lines) - _MOST_LINES} more lines\n"]
    return "".join(lines)


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, (list, tuple)):
        return ", ".join(map(_shown, value))
    return str(value)


def _extent(losses: Sequence[Loss]) -> str:
    if len(losses) == 1:
        return losses[0].extent
    if uncountable := [loss for loss in losses if not loss.countable]:
        return uncountable[0].extent
    sizes = [loss.size for loss in losses if loss.size is not None]
    size = f"about {show_size(sum(sizes))}" if len(sizes) == len(losses) else "size unknown"
    return f"up to {counted(sum(loss.records for loss in losses), 'record')} ({size})"


def summary(changes: Sequence[Change]) -> str:
    """Like `create 2 topics, delete topic old; loses 10 records (about 1 KiB)`."""
    counts = Counter((change.action, change.noun) for change in changes)
    example = {(change.action, change.noun): change for change in changes}
    steps = [
        str(example[action, noun]) if count == 1 else f"{action} {counted(count, noun)}".replace("_", " ")
        for (action, noun), count in counts.items()
    ]
    losses = [loss for change in changes for loss in change.losses()]
    return ", ".join(steps) + (f"; loses {_extent(losses)}" if losses else "")
