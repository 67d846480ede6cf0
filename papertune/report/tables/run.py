"""The tables of a whole run: its winners, its space, its compute, and what stopping saved."""

from collections import Counter
from collections.abc import Iterable
from statistics import fmean

from papertune.report.findings.confirmation import confirmed
from papertune.report.findings.example_scores import INTERVAL_HEADING, INTERVAL_NOTE
from papertune.report.findings.group import GroupFindings
from papertune.report.findings.run import Findings
from papertune.report.findings.stopping import stopping_rule
from papertune.report.snapshot import Snapshot
from papertune.report.tables.sheet import Column, Entry, Sheet, key, plain, score_entry
from papertune.report.wording import SEARCH_NOTE, heading_on, metric_heading
from papertune.spec.metrics import Metric
from papertune.spec.schedule import Schedule
from papertune.spec.spaces.axes import Choice, show_values
from papertune.spec.spaces.params import show, show_all
from papertune.store.labels import seed_noun

_MOST_TEST_METRICS = 2


def winners_sheet(findings: Findings) -> Sheet | None:
    snapshot, groups = findings.snapshot, findings.snapshot.plan.groups
    if not groups:
        return None
    columns = [key("group", (group.name for group in groups))]
    tests = {metric.name: metric for found in findings.groups for metric in found.tests}
    for metric in list(tests.values())[:_MOST_TEST_METRICS]:
        entries = [score_entry(group.confirmation, metric) for group in groups]
        columns.append(Column(heading_on("test", metric), entries))
        if any(intervals := [f.over_examples.get(metric.name) or None for f in findings.groups]):
            columns.append(plain(INTERVAL_HEADING, intervals))
    for metric in {group.metric.name: group.metric for group in groups}.values():
        columns += _validation_columns(snapshot, metric)
    leaders = [group.ranking[0].params if group.ranking else {} for group in groups]
    for name in dict.fromkeys(name for found in findings.groups for name in found.varied):
        columns.append(plain(name, (params.get(name) for params in leaders)))

    notes = []
    if any(map(confirmed, groups)):
        count, noun = snapshot.manifest.confirm, seed_noun(snapshot.manifest)
        seeds = f"mean ± SD over {count} fresh {noun}s" if count > 1 else f"one fresh {noun}"
        notes.append(f"{'Test and confirmed' if tests else 'Confirmed'}: {seeds}.")
    notes += filter(None, [snapshot.folds_note])
    if any(column.label == INTERVAL_HEADING for column in columns):
        notes.append(INTERVAL_NOTE)
    if any(group.ranking for group in groups):
        notes.append(SEARCH_NOTE)
    notes += [snapshot.said_of(f.group, text) for f in findings.groups for text in _warnings(f)]
    return Sheet(columns, "winners", "Winners", [*notes, *snapshot.manifest.notes])


def _validation_columns(snapshot: Snapshot, metric: Metric) -> list[Column]:
    fresh, searched = [], []
    for group in snapshot.plan.groups:
        applies = group.metric.name == metric.name
        best = group.chosen_among(group.configs) if group.configs else None
        fresh.append(score_entry(group.confirmation, metric) if applies else Entry())
        searched.append(score_entry(best, metric) if applies else Entry())
    span = heading_on("validation", metric)
    columns = [Column("confirmed", fresh, span)] if snapshot.manifest.confirm else []
    return [*columns, Column("search", searched, span)]


def _warnings(found: GroupFindings) -> list[str]:
    group, standing = found.group, ""
    if group.ranking and not group.winner:
        standing = "The search is unfinished; this is its leader so far."
    elif not group.ranking and any(config.status == "stopped_early" for config in group.configs):
        standing = "No configuration has yet run all its epochs."
    elif found.snapshot.manifest.search == "refine":  # it has looked beyond the listed values
        standing = found.edge
    return list(filter(None, [standing, found.shortfall, found.mixed_epochs]))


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
    columns.append(Column("trial seconds", times))
    notes = ["A trial that several stages share is counted under the first."] if times[1:] else []
    notes += filter(None, [by_node(snapshot)])
    return Sheet(columns, "compute", "Trials and compute", [*notes, *snapshot.manifest.notes])


def by_node(snapshot: Snapshot) -> str:
    """How many trials each node ran; empty unless there were several."""
    counts = ", ".join(f"{count} on {node}" for node, count in snapshot.nodes().items())
    return counts and f"Trials by node: {counts}."


def space_sheet(snapshot: Snapshot) -> Sheet:
    """Each parameter, with the values that the first grid or the settings give it."""
    manifest, listed, remarked = snapshot.manifest, [], []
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
        listed.append(values)
        remarked.append("; ".join(remarks))
    columns = [
        key("parameter", manifest.space.axes),
        key("values", listed),
        key("remarks", remarked),
    ]
    notes = [f"Constraint: {text}." for text in manifest.space.constraints]
    return Sheet(columns, "space", "Space", [*notes, *manifest.notes])


def stopping_sheets(findings: Findings) -> list[Sheet]:
    schedule, groups = findings.snapshot.manifest.schedule, findings.groups
    if not schedule or not groups or findings.snapshot.manifest.pareto:
        return []
    if schedule.stops_early:
        return [_savings(findings, schedule)]
    return [_replayed(found, schedule) for found in groups if found.replays()]


def _savings(findings: Findings, schedule: Schedule) -> Sheet:
    savings = [found.savings for found in findings.groups]
    columns = [
        key("group", (found.group.name for found in findings.groups)),
        plain("trials", (each.trials for each in savings)),
        plain("stopped", (each.stopped for each in savings)),
        plain("epochs run", (each.epochs for each in savings)),
        plain("without stopping", (each.epochs + each.spared for each in savings)),
        _percent("saved (%)", (s.spared / max(1, s.epochs + s.spared) for s in savings)),
        plain("seconds saved", (round(each.seconds) for each in savings)),
    ]
    notes = [
        f"{stopping_rule(schedule, schedule.rungs)} A whole training has {schedule.epochs} "
        "epochs. The seconds are estimated from the pace of the epochs, "
        "without the trials' start-up.",
        *findings.snapshot.manifest.notes,
    ]
    return Sheet(columns, "asha", f"What {schedule.rule} saved", notes)


def _replayed(found: GroupFindings, schedule: Schedule) -> Sheet:
    metric, best = found.group.metric, found.group.score(found.group.ranking[0])
    own, others = zip(*((first, rest) for first, *rest in found.replays().values()), strict=True)
    lost = [fmean(abs(each.best.mean * metric.scale - best) for each in rest) for rest in others]
    once, mixed = "in this run's order", f"mean of {len(others[0])} random orders"
    columns = [
        key("grace", found.replays()),
        _percent("epochs used (%)", (each.used for each in own), once),
        plain("winner survives", ("yes" if each.survives else "no" for each in own), once),
        Column(metric_heading(metric), [Entry.measured(each.best, metric) for each in own], once),
        _percent("epochs used (%)", (fmean(o.used for o in rest) for rest in others), mixed),
        _percent(
            "winner survives (%)", (fmean(o.survives for o in rest) for rest in others), mixed
        ),
        Column("score lost", [Entry.number(each, metric.percent) for each in lost], mixed),
    ]
    note = (
        "ASHA's rule, applied to the first seed's full curves, one trial after another. This "
        f"run's grace period would be {schedule.grace}."
    )
    return Sheet(columns, *found.labels("asha-replay", "ASHA replayed", [note, SEARCH_NOTE]))


def _percent(label: str, shares: Iterable[float], span: str = "") -> Column:
    return Column(
        label, [Entry(f"{100 * each:.0f}", round(100 * each, 2)) for each in shares], span
    )
