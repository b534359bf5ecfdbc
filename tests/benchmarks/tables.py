"""Results as Markdown tables, one function a table."""

from __future__ import annotations

from statistics import median

from .admin import OURS_TENFOLD
from .comparisons import TITLES, VARIANTS, Ratio, figure, speed
from .rows import GROUPS
from .sheet import CLI, KAFKA_ADMIN, OSO, OTHER, OURS, OURS_ZSTD, VARIANT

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
    for tool in (tool for tool in (OURS, OSO) if runs and tool in runs["full"]):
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


def tenfold_topics(rows):
    lines = []
    for job, runs in rows.get("tenfold-topics", {}).get("runs", {}).items():
        cost = Ratio.of(runs[OURS_TENFOLD]["net"], runs[OURS]["net"])
        lines.append([job.capitalize(), _seconds(runs, OURS), _seconds(runs, OURS_TENFOLD), cost])
    return _table(["Job", "1,000 topics, s", "10,000 topics, s", "Times as long"], lines)


def rebuild(rows):
    lines = []
    for job, runs in rows.get("rebuild", {}).get("runs", {}).items():
        sizes = [f"{rows['rebuild'][fact]:,}" for fact in ("topics", "records")]
        longest = figure(max(runs[OURS]["seconds"]))
        lines.append(
            [job.capitalize(), *sizes, _seconds(runs, OURS, "seconds"), longest, _fact(runs, OURS, "peak_mib")]
        )
    return _table(["Run", "Topics", "Records", "Whole playbook, s", "Longest, s", "Peak, MiB"], lines)


def options(rows):
    lines = []
    for name in (name for name in VARIANTS if name in rows):
        for job, runs in rows[name]["runs"].items():
            if job == "restore" or name.startswith("encrypted"):
                times = [
                    _seconds(runs, VARIANT),
                    _seconds(runs, OURS),
                    Ratio.of(runs[VARIANT]["net"], runs[OURS]["net"]),
                ]
                lines.append([VARIANTS[name], job, *times, _fact(runs, VARIANT, "peak_mib")])
    return _table(["Option", "Job", "With it, s", "Without, s", "Times as long", "Peak, MiB"], lines)


def against(rows):
    """For whoever changes the code. The docs do not show it."""
    lines = []
    for name, row in rows.items():
        for job, runs in ((job, runs) for job, runs in row["runs"].items() if OTHER in runs):
            ours = VARIANT if VARIANT in runs else OURS
            ratios = [Ratio.of(runs[OTHER][time], runs[ours][time]) for time in ("net", "cpu")]
            peaks = [_fact(runs, tool, "peak_mib") for tool in (ours, OTHER)]
            lines.append([name, job, _seconds(runs, ours), _seconds(runs, OTHER), _speed(ratios[0]), ratios[1], *peaks])
    heads = [
        "Row",
        "Job",
        "Ours, s",
        "The other, s",
        "Times its speed",
        "By CPU time",
        "Our peak, MiB",
        "Its peak, MiB",
    ]
    return _table(heads, lines)


def fence(rows):
    jobs = rows.get("fence", {}).get("runs", {})
    lines = [[size, _seconds(runs, OURS), figure(max(runs[OURS]["net"]))] for size, runs in jobs.items()]
    return _table(["Topic", "Shut out, s", "Longest, s"], lines)


def many_backups(rows):
    lines = []
    for count, runs in rows.get("many-backups", {}).get("runs", {}).items():
        lines.append([f"{int(count):,}", figure(median(runs[OURS]["cpu"])), figure(runs[OURS]["stored_mib"])])
    return _table(["Backups", "CPU, s", "Stored, MiB"], lines)


TABLES = {
    table.__name__: table
    for table in (
        *(headline, sizes, conditions, incremental, memory, admin, tenfold_topics),
        *(options, rebuild, fence, many_backups),
    )
}
