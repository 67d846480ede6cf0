"""The tables that every run gets without declaring them."""

from collections import Counter

from papertune.report.attached import left_out_if_malformed
from papertune.report.marks import mark_notes, rank
from papertune.report.noise import noise_in
from papertune.report.pivot import pivot
from papertune.report.sheet import (
    SEARCH_NOTE,
    Column,
    Entry,
    Sheet,
    metric_heading,
    score_entry,
)
from papertune.report.snapshot import Snapshot
from papertune.search.group import Group
from papertune.search.strategies import strategy_of
from papertune.spec.exhibits import Facts, Table
from papertune.spec.spaces.axes import Choice, show_values
from papertune.spec.spaces.params import file_name, matches, show, show_all, varying
from papertune.store.labels import seed_noun


def declared_sheets(snapshot: Snapshot) -> list[Sheet]:
    sheets = []
    for exhibit in snapshot.manifest.exhibits:
        if isinstance(exhibit, Table):
            with left_out_if_malformed(exhibit, snapshot.problems):
                sheets.append(pivot(exhibit, snapshot))
        elif isinstance(exhibit, Facts):
            sheets.append(_facts_sheet(exhibit, snapshot))
    return list(filter(None, sheets))


def _facts_sheet(facts: Facts, snapshot: Snapshot) -> Sheet:
    columns = [Column(label, is_key=not place) for place, label in enumerate(facts.columns)]
    rows = [
        [Entry.number(v, True) if isinstance(v, float) else Entry.plain(v) for v in row]
        for row in facts.rows
    ]
    notes = [*facts.deviations, *snapshot.manifest.notes]
    return Sheet(facts.name, facts.title, columns, rows, notes)


def leaders_sheet(snapshot: Snapshot, group: Group, most: int) -> Sheet:
    """The group's best configurations, and an account of those without a score."""
    names, leaders = _searched(group), group.ranking[:most]
    metrics = [
        metric
        for metric in snapshot.manifest.metrics
        if matches(group.params, metric.when)
        and any(config.stat(metric.name) for config in leaders)
    ][:3]
    rivals = [(config, stat) for config in leaders if (stat := config.stat(group.metric.name))]
    ranking = rank(snapshot, rivals, group.metric, of=len(group.ranking))
    rows = [
        [
            Entry.plain(config.stage),
            *(Entry.plain(config.params.get(name)) for name in names),
            *(score_entry(config, m, mark if m == group.metric else "") for m in metrics),
        ]
        for config, mark in zip(leaders, ranking.marks, strict=True)
    ]
    columns = [Column("stage", is_key=True), *map(Column, names)]
    columns += [Column(metric_heading(metric)) for metric in metrics]
    statuses = Counter(config.status.replace("_", " ") for config in group.configs)
    notes = [f"Configurations: {', '.join(f'{n} {status}' for status, n in statuses.items())}."]
    if group.unsuggested:
        notes.append(f"Optuna has {group.unsuggested} more to propose.")
    if group.finalists and group.winner:
        noun = seed_noun(snapshot.manifest)
        notes.append(f"The finalists come first, in the order of their means over more {noun}s.")
    if advice := noise_in(snapshot, group).advice:
        notes.append(advice)
    if leaders:
        notes += [*mark_notes([ranking]), SEARCH_NOTE]
    name, title = file_name(f"leaders-{group.name}"), snapshot.titled("Leaders", group)
    return Sheet(name, title, columns, rows, [*notes, *snapshot.manifest.notes])


def compute_sheet(snapshot: Snapshot) -> Sheet:
    """Every trial by stage and status, with the time that it took."""
    counts: dict[str, Counter[str]] = {}
    seconds: dict[str, float] = {}
    trials = list(snapshot.plan.trials.values())
    outside = [r for key, r in snapshot.records.items() if key not in snapshot.plan.trials]
    for stage, record in [*trials, *(("outside this space", record) for record in outside)]:
        counts.setdefault(stage, Counter())[record.status if record else "not_run"] += 1
        seconds[stage] = seconds.get(stage, 0) + (record.seconds if record else 0)
    statuses = ["completed", "stopped_early", "diverged", "failed", "not_run"]
    rows = [
        [
            Entry.plain(stage),
            *(Entry.plain(count[status]) for status in statuses),
            Entry(f"{seconds[stage]:.1f}", round(seconds[stage], 1)),
        ]
        for stage, count in counts.items()
    ]
    labels = [status.replace("_", " ") for status in statuses]
    columns = [Column("stage", is_key=True), *map(Column, [*labels, "trial seconds"])]
    notes = ["A trial that several stages share is counted under the first."] if rows[1:] else []
    notes += filter(None, [by_node(snapshot)])
    return Sheet("compute", "Trials and compute", columns, rows, [*notes, *snapshot.manifest.notes])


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
            values = show_values(axis, as_range=strategy_of(manifest).draws)
        remarks = ["a group each"] if manifest.search and name in manifest.space.group_by else []
        if not isinstance(axis, Choice) and axis.log:
            remarks.append("log scale")
        if axis.when:
            remarks.append(f"only with {show_all(axis.when)}")
        texts = [name, values, "; ".join(remarks)]
        rows.append([Entry.plain(text) for text in texts])
    columns = [Column(label, is_key=True) for label in ("parameter", "values", "remarks")]
    notes = [f"Constraint: {text}." for text in manifest.space.constraints]
    return Sheet("space", "Space", columns, rows, [*notes, *manifest.notes])


def _searched(group: Group) -> list[str]:
    return varying(config.params for config in group.configs)
