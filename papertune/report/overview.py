"""The tables that every run gets without declaring them."""

from collections import Counter

from papertune.report.attached import left_out_if_malformed
from papertune.report.pivot import pivot, rank_mark
from papertune.report.sheet import (
    SEARCH_NOTE,
    TIE_NOTE,
    Column,
    Entry,
    Sheet,
    metric_heading,
    score_entry,
)
from papertune.report.snapshot import Snapshot
from papertune.search.group import Group
from papertune.search.strategies import strategy_of
from papertune.spec.axes import Choice, show_values
from papertune.spec.exhibits import Facts, Table
from papertune.spec.params import file_name, matches, show, show_all, varying
from papertune.store.models import epoch_mismatch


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


def winners_sheet(snapshot: Snapshot) -> Sheet | None:
    """Each group's best configuration, with its search score beside its confirmed one."""
    groups = snapshot.plan.groups
    if not groups:
        return None
    names = list(dict.fromkeys(name for group in groups for name in _searched(group)))
    columns = [Column("group", is_key=True), *map(Column, names)]
    metrics = list({group.metric.name: group.metric for group in groups}.values())
    for metric in metrics:
        columns += [Column(label, metric_heading(metric)) for label in ("search", "confirmed")]
    rows, notes = [], [SEARCH_NOTE]
    if snapshot.manifest.confirm:
        count = snapshot.manifest.confirm
        seeds = f"mean ± SD over {count} fresh seeds" if count > 1 else "one fresh seed"
        notes.append(f"Confirmed: {seeds}.")
    for group in groups:
        best = group.ranking[0] if group.ranking else None
        params = best.params if best else {}
        row = [Entry.plain(group.name), *(Entry.plain(params.get(name)) for name in names)]
        for metric in metrics:
            if metric.name == group.metric.name:
                row += [
                    score_entry(group.best_of(group.configs) if group.configs else None, metric),
                    score_entry(group.confirmation, metric),
                ]
            else:
                row += [Entry(), Entry()]
        rows.append(row)
        if best and not group.winner:
            notes.append(f"{group.name}: the search is unfinished; this is its leader so far.")
        elif not best and any(config.status == "stopped_early" for config in group.configs):
            notes.append(f"{group.name}: no configuration has yet run all its epochs.")
        elif group.on_edge and strategy_of(snapshot.manifest).follows_edges:
            notes.append(
                f"{group.name}: the optimum lies on the edge of the values tried for "
                f"{', '.join(group.on_edge)}; a better one may lie beyond."
            )
        if group.model_trial and (mismatch := epoch_mismatch(group.model_trial)):
            notes.append(f"{group.name}: {mismatch}")
    return Sheet("winners", "Winners", columns, rows, [*notes, *snapshot.manifest.notes])


def leaders_sheet(snapshot: Snapshot, group: Group, most: int) -> Sheet:
    """The group's best configurations, and an account of those without a score."""
    names, leaders = _searched(group), group.ranking[:most]
    metrics = [
        metric
        for metric in snapshot.manifest.metrics
        if matches(group.params, metric.when)
        and any(config.stat(metric.name) for config in leaders)
    ][:3]
    stats = [stat for config in group.ranking if (stat := config.stat(group.metric.name))]
    marks = [rank_mark(stat, stats[:2], group.metric, group.noise) for stat in stats]
    rows = [
        [
            Entry.plain(config.stage),
            *(Entry.plain(config.params.get(name)) for name in names),
            *(score_entry(config, m, mark if m == group.metric else "") for m in metrics),
        ]
        for config, mark in zip(leaders, marks, strict=False)
    ]
    columns = [Column("stage", is_key=True), *map(Column, names)]
    columns += [Column(metric_heading(metric)) for metric in metrics]
    statuses = Counter(config.status.replace("_", " ") for config in group.configs)
    notes = [f"Configurations: {', '.join(f'{n} {status}' for status, n in statuses.items())}."]
    if group.unsuggested:
        notes.append(f"Optuna has {group.unsuggested} more to propose.")
    if ties := marks.count("tie"):
        notes += [f"Within seed noise of the best: {ties}.", TIE_NOTE]
    notes += [SEARCH_NOTE, *snapshot.manifest.notes]
    return Sheet(file_name(f"leaders-{group.name}"), f"Leaders: {group.name}", columns, rows, notes)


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
    notes = ["A trial that several stages share is counted under the first."]
    return Sheet("compute", "Trials and compute", columns, rows, notes)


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
    return Sheet("space", "Space", columns, rows, notes)


def _searched(group: Group) -> list[str]:
    return varying(config.params for config in group.configs)
