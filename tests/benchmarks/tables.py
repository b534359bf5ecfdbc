"""Results as Markdown tables, one function a table."""

from __future__ import annotations

from statistics import median

from .admin import DO_NOTHING, OURS_TENFOLD, PING
from .comparisons import AGAINST_RELEASE, TITLES, VARIANTS, Ratio, figure, speed
from .rows import GROUPS
from .sheet import CLI, KAFKA_ADMIN, OSO, OURS, OURS_ZSTD, RELEASE, VARIANT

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


def _speed(ratio):
    return ratio and (f"{ratio}, **slower**" if ratio.median < 1 else ratio)


def _jobs(rows, *groups):
    """Those of the rows that have a title."""
    for name in (name for group in groups for name in GROUPS[group] if name in rows and name in TITLES):
        yield from ((name, job, runs) for job, runs in rows[name]["runs"].items())


def _races(rows, group):
    lines = []
    for name, job, runs in _jobs(rows, group):
        ratio, whole = speed(runs), speed(runs, time="seconds")
        line = [TITLES[name], job, _seconds(runs, OURS), _seconds(runs, OSO), _speed(ratio)]
        lines.append([*line, _seconds(runs, OURS, "seconds"), whole and figure(whole.median)])
    heads = ["Source", "Job", "Ours, s", "OSO, s", "Times OSO's speed"]
    return _table([*heads, "Whole playbook, s", "Times OSO's speed, whole"], lines)


def headline(rows):
    return _races(rows, "headline")


def conditions(rows):
    return _races(rows, "conditions")


def sizes(rows):
    lines = []
    for name, job, runs in _jobs(rows, "headline"):
        for tool in (OURS, OURS_ZSTD) if job == "backup" else ():
            if tool in runs:
                size = runs[tool]["stored_mib"] / runs[OSO]["stored_mib"] if OSO in runs else None
                stored = [_fact(runs, tool, "stored_mib"), _fact(runs, OSO, "stored_mib"), size and figure(size)]
                compression = "`zstd`" if tool == OURS_ZSTD else "`auto`"
                lines.append([TITLES[name], compression, *stored, _seconds(runs, tool), _speed(speed(runs, tool))])
    heads = ["Source", "`compression`", "Ours, MiB", "OSO, MiB", "Times OSO's size", "Ours, s", "Times OSO's speed"]
    return _table(heads, lines)


def memory(rows):
    lines = []
    for name in dict.fromkeys(name for name, _job, _runs in _jobs(rows, "headline", "conditions", "memory")):
        row = rows[name]
        peaks = [
            max((runs["peak_mib"] for tool, runs in row["runs"].get(job, {}).items() if tool in tools), default=None)
            for tools in ((OURS, OURS_ZSTD), (OSO,))
            for job in ("backup", "restore")
        ]
        shown = [peak and f"{peak:,}" for peak in peaks]
        lines.append([TITLES[name], f"{row['log_mib']:,}", f"{row['records']:,}", *shown])
    heads = ["Source", "Log, MiB", "Records", "Our backup, MiB", "Our restore, MiB"]
    return _table([*heads, "OSO's backup, MiB", "OSO's restore, MiB"], lines)


def incremental(rows):
    runs, lines = rows.get("incremental", {}).get("runs"), []
    for tool in runs["full"] if runs else ():
        full, more, start_up = (runs[job][tool]["net"] for job in ("full", "incremental", "start-up"))
        beyond = [seconds - least for seconds, least in zip(more, start_up, strict=True)]
        share = Ratio.of(beyond, [full[0] - median(start_up)] * len(beyond))
        times = [_seconds(runs[job], tool) for job in ("full", "incremental", "start-up")]
        lines.append([tool.replace(OURS, "Ours"), *times, share])
    return _table(["Tool", "Full, s", "1% more, s", "Start-up, s", "Share of the full, beyond start-up"], lines)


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
        (title, runs, OURS, floor, name)
        for title, runs in _admin_jobs(rows)
        for floor, name in ((PING, "`ansible.builtin.ping`"), (DO_NOTHING, "A module that does nothing"))
        if floor in runs
    ]
    for job, runs in rows.get("tenfold-topics", {}).get("runs", {}).items():
        pairs.append((f"{job.capitalize()} 10,000 topics", runs, OURS_TENFOLD, OURS, "1,000 topics"))
    lines = []
    for title, runs, tool, other, name in pairs:
        cost = Ratio.of(runs[tool]["net"], runs[other]["net"])
        lines.append([title, _seconds(runs, tool), name, _seconds(runs, other), cost])
    return _table(["Job", "Ours, s", "Against", "Its time, s", "Times as long"], lines)


def _times_as_long(rows, titles, tool, other, jobs_of):
    for name in (name for name in titles if name in rows):
        for job, runs in jobs_of(name, rows[name]["runs"]):
            cost = Ratio.of(runs[tool]["net"], runs[other]["net"])
            yield [titles[name], job, _seconds(runs, tool), _seconds(runs, other), cost, _fact(runs, tool, "peak_mib")]


def options(rows):
    def jobs_of(name, runs):
        return runs.items() if name == "encrypted" else [("restore", runs["restore"])]

    lines = _times_as_long(rows, VARIANTS, VARIANT, OURS, jobs_of)
    return _table(["Option", "Job", "With it, s", "Without, s", "Times as long", "Peak, MiB"], lines)


def release(rows):
    lines = _times_as_long(rows, AGAINST_RELEASE, OURS, RELEASE, lambda _name, runs: runs.items())
    return _table(["Source", "Job", "Today, s", "0.1.0, s", "Times as long", "Peak, MiB"], lines)


def fence(rows):
    jobs = rows.get("fence", {}).get("runs", {})
    lines = [[size, _seconds(runs, OURS), figure(max(runs[OURS]["net"]))] for size, runs in jobs.items()]
    return _table(["Topic", "Shut out, s", "Longest, s"], lines)


def many_backups(rows):
    lines, before = [], None
    for count, runs in rows.get("many-backups", {}).get("runs", {}).items():
        now = (median(runs[OURS]["cpu"]), runs[OURS]["stored_mib"])
        growth = [figure(this / that) for this, that in zip(now, before, strict=True)] if before else [None, None]
        lines.append([f"{int(count):,}", figure(now[0]), growth[0], figure(now[1]), growth[1]])
        before = now
    return _table(["Backups", "CPU, s", "Times the row above", "Stored, MiB", "Times the row above"], lines)


TABLES = {
    table.__name__: table
    for table in (
        *(headline, sizes, conditions, incremental, memory, admin, admin_costs),
        *(options, release, fence, many_backups),
    )
}
