"""Results as Markdown tables, one function a table."""

from __future__ import annotations

from statistics import median

from .admin import DO_NOTHING, OURS_TENFOLD, PING
from .comparisons import MOST_MIB, TARGETS, TITLES, Ratio, figure, speed
from .rows import GROUPS
from .sheet import CLI, KAFKA_ADMIN, OSO, OURS, OURS_ZSTD

_ADMIN_JOBS = {
    ("one-topic", "one task"): "One unchanged topic",
    ("one-topic", "five tasks"): "The same, five tasks in a row",
    ("unchanged-topics", "check"): "1,000 unchanged topics, `--check --diff`",
    ("many-topics", "create"): "Create 1,000 topics",
    ("many-topics", "truncate"): "Truncate 1,000 topics",
    ("many-topics", "delete"): "Delete 1,000 topics",
}


def _table(heads, lines):
    lines = ["| " + " | ".join(str("" if cell is None else cell) for cell in line) + " |" for line in lines]
    return "\n".join(["| " + " | ".join(heads) + " |", "|" + "---|" * len(heads), *lines]) if lines else ""


def _seconds(runs, tool, time="net"):
    return figure(median(runs[tool][time])) if tool in runs else None


def _fact(runs, tool, name):
    return f"{runs[tool][name]:,.0f}" if tool in runs else None


def _verdict(target, met):
    return f"{target}: {'met' if met else '**missed**'}"


def _speed(ratio):
    return ratio and (f"{ratio}, **slower**" if ratio.median < 1 else ratio)


def _jobs(rows, *groups):
    """Those of the rows that have a title."""
    for name in (name for group in groups for name in GROUPS[group] if name in rows and name in TITLES):
        yield from ((name, job, runs) for job, runs in rows[name]["runs"].items())


def _races(rows, group, with_targets):
    lines = []
    for name, job, runs in _jobs(rows, group):
        ratio, whole = speed(runs), speed(runs, time="seconds")
        line = [TITLES[name], job, _seconds(runs, OURS), _seconds(runs, OSO), _speed(ratio)]
        if with_targets:
            line.append(ratio and _verdict(TARGETS[name, job], ratio.median >= TARGETS[name, job]))
        lines.append([*line, _seconds(runs, OURS, "seconds"), whole and figure(whole.median)])
    heads = ["Source", "Job", "Ours, s", "OSO, s", "Times OSO's speed", *(["Target"] if with_targets else [])]
    return _table([*heads, "Whole playbook, s", "Times OSO's speed, whole"], lines)


def headline(rows):
    return _races(rows, "headline", with_targets=True)


def conditions(rows):
    return _races(rows, "conditions", with_targets=False)


def sizes(rows):
    lines = []
    for name, job, runs in _jobs(rows, "headline"):
        for tool in (OURS, OURS_ZSTD) if job == "backup" else ():
            if tool in runs:
                size = runs[tool]["stored_mib"] / runs[OSO]["stored_mib"] if OSO in runs else None
                ratio, as_zstd = speed(runs, tool), tool == OURS_ZSTD
                stored = [_fact(runs, tool, "stored_mib"), _fact(runs, OSO, "stored_mib"), size and figure(size)]
                verdict = ratio and _verdict("1.1 the size, and faster", size <= 1.1 and ratio.median > 1)
                compression = "`zstd`" if as_zstd else "`auto`"
                lines.append(
                    [
                        TITLES[name],
                        compression,
                        *stored,
                        _seconds(runs, tool),
                        _speed(ratio),
                        verdict if as_zstd else None,
                    ]
                )
    heads = ["Source", "`compression`", "Ours, MiB", "OSO, MiB", "Times OSO's size", "Ours, s", "Times OSO's speed"]
    return _table([*heads, "Target"], lines)


def memory(rows):
    lines = []
    for name in dict.fromkeys(name for name, _job, _runs in _jobs(rows, "headline", "conditions", "memory")):
        row = rows[name]
        peaks = [
            max((runs["peak_mib"] for tool, runs in row["runs"].get(job, {}).items() if tool in tools), default=None)
            for tools in ((OURS, OURS_ZSTD), (OSO,))
            for job in ("backup", "restore")
        ]
        verdict = _verdict(MOST_MIB, max(filter(None, peaks[:2])) < MOST_MIB)
        shown = [peak and f"{peak:,}" for peak in peaks]
        lines.append([TITLES[name], f"{row['log_mib']:,}", f"{row['records']:,}", *shown[:2], verdict, *shown[2:]])
    heads = ["Source", "Log, MiB", "Records", "Our backup, MiB", "Our restore, MiB", "Target"]
    return _table([*heads, "OSO's backup, MiB", "OSO's restore, MiB"], lines)


def incremental(rows):
    runs, lines = rows.get("incremental", {}).get("runs"), []
    for tool in runs["full"] if runs else ():
        full, more, start_up = (runs[job][tool]["net"] for job in ("full", "incremental", "start-up"))
        beyond = [seconds - least for seconds, least in zip(more, start_up, strict=True)]
        share = Ratio.of(beyond, [full[0] - median(start_up)] * len(beyond))
        verdict = _verdict("under 0.1", share.median < 0.1) if tool == OURS else None
        times = [_seconds(runs[job], tool) for job in ("full", "incremental", "start-up")]
        lines.append([tool.replace(OURS, "Ours"), *times, share, verdict])
    return _table(
        ["Tool", "Full, s", "1% more, s", "Start-up, s", "Share of the full, beyond start-up", "Target"], lines
    )


def _admin_jobs(rows):
    for (name, job), title in _ADMIN_JOBS.items():
        if name in rows:
            yield title, rows[name]["runs"][job]


def admin(rows):
    lines = []
    for title, runs in _admin_jobs(rows):
        peers = [[_seconds(runs, peer), _speed(speed(runs, peer=peer))] for peer in (KAFKA_ADMIN, CLI)]
        lines.append([title, _seconds(runs, OURS), _seconds(runs, OURS, "seconds"), *peers[0], *peers[1]])
    heads = ["Job", "Ours, s", "Whole playbook, s", f"{KAFKA_ADMIN}, s", "Times its speed", f"{CLI}, s"]
    return _table([*heads, "Times its speed"], lines)


def admin_costs(rows):
    pairs = [
        (title, runs, OURS, floor, name, most)
        for title, runs in _admin_jobs(rows)
        for floor, name, most in ((PING, "`ansible.builtin.ping`", 2), (DO_NOTHING, "A module that does nothing", 1.5))
        if floor in runs
    ]
    for job, runs in rows.get("tenfold-topics", {}).get("runs", {}).items():
        pairs.append((f"{job.capitalize()} 10,000 topics", runs, OURS_TENFOLD, OURS, "1,000 topics", 12))
    lines = []
    for title, runs, tool, other, name, most in pairs:
        cost = Ratio.of(runs[tool]["net"], runs[other]["net"])
        lines.append(
            [title, _seconds(runs, tool), name, _seconds(runs, other), cost, _verdict(most, cost.median <= most)]
        )
    return _table(["Job", "Ours, s", "Against", "Its time, s", "Times as long", "Target"], lines)


TABLES = {table.__name__: table for table in (headline, sizes, conditions, incremental, memory, admin, admin_costs)}
