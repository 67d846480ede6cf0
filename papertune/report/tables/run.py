"""The tables of a whole run: its space, and its compute."""

from collections import Counter

from papertune.report.snapshot import Snapshot
from papertune.report.tables.sheet import Column, Entry, Sheet, key, plain
from papertune.spec.spaces.axes import Choice, show_values
from papertune.spec.spaces.params import show, show_all


def compute_sheet(snapshot: Snapshot) -> Sheet:
    """Every trial by stage and status, with the time that it took."""
    counts: dict[str, Counter[str]] = {}
    seconds: dict[str, float] = {}
    trials = list(snapshot.plan.trials.values())
    outside = [r for at, r in snapshot.records.items() if at not in snapshot.plan.trials]
    for stage, record in [*trials, *(("outside this space", record) for record in outside)]:
        counts.setdefault(stage, Counter())[record.status if record else "not_run"] += 1
        seconds[stage] = seconds.get(stage, 0) + (record.seconds if record else 0)
    columns = [key("stage", counts)]
    for status in ("completed", "stopped_early", "diverged", "failed", "not_run"):
        columns.append(plain(status.replace("_", " "), (each[status] for each in counts.values())))
    times = [Entry(f"{total:.1f}", round(total, 1)) for total in seconds.values()]
    columns.append((Column("trial seconds"), times))
    notes = ["A trial that several stages share is counted under the first."] if times[1:] else []
    notes += filter(None, [by_node(snapshot)])
    return Sheet.of(columns, "compute", "Trials and compute", [*notes, *snapshot.manifest.notes])


def by_node(snapshot: Snapshot) -> str:
    """How many trials each node ran; empty unless there were several."""
    counts = ", ".join(f"{count} on {node}" for node, count in snapshot.nodes().items())
    return counts and f"Trials by node: {counts}."


def space_sheet(snapshot: Snapshot) -> Sheet:
    """Each parameter, with the values that the first grid or the settings give it."""
    manifest, rows = snapshot.manifest, []
    settings = [config.params for family in snapshot.plan.families.values() for config in family]
    for name, axis in manifest.space.axes.items():
        values = ", ".join(dict.fromkeys(show(p[name]) for p in settings if name in p))
        if manifest.search:
            values = show_values(axis, as_range=manifest.draws)
        remarks = ["a group each"] if manifest.search and name in manifest.space.group_by else []
        if not isinstance(axis, Choice) and axis.log:
            remarks.append("log scale")
        if axis.when:
            remarks.append(f"only with {show_all(axis.when)}")
        rows.append([Entry.plain(text) for text in (name, values, "; ".join(remarks))])
    columns = [Column(label, is_key=True) for label in ("parameter", "values", "remarks")]
    notes = [f"Constraint: {text}." for text in manifest.space.constraints]
    return Sheet("space", "Space", columns, rows, [*notes, *manifest.notes])
