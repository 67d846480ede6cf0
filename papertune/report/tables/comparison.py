"""The tables of a comparison of runs."""

from collections.abc import Sequence

from papertune.report.findings.comparison import Comparison
from papertune.report.findings.example_scores import INTERVAL_HEADING, INTERVAL_NOTE
from papertune.report.findings.marks import mark_notes
from papertune.report.tables.sheet import Column, Entry, Sheet, key, plain
from papertune.report.wording import heading_on, metric_heading, show_interval
from papertune.spec.metrics import Metric
from papertune.stats.intervals import Estimate

_LEAST_P = 0.0001


def runs_sheet(comparison: Comparison) -> Sheet:
    contenders, metric = comparison.contenders, comparison.metric
    stats = [comparison.stat(each) for each in contenders]
    marked = zip(stats, comparison.ranking.marks, strict=True)
    scores = [Entry.measured(stat, metric, mark) for stat, mark in marked]
    columns = [key("run", (each.name for each in contenders))]
    columns.append(Column(heading_on(comparison.part, metric), scores))
    notes = ["Mean ± SD over seeds."] if any(stat.n > 1 for stat in stats) else []
    notes += mark_notes([comparison.ranking])
    if not comparison.has_goal:
        notes.append(f"No marks: no Metric says whether more or less {metric.heading} is better.")
    if any(comparison.over_examples):
        columns.append(plain(INTERVAL_HEADING, (each or None for each in comparison.over_examples)))
        notes.append(INTERVAL_NOTE)
    columns.append(plain("seeds", (stat.n for stat in stats)))
    for unit in contenders[0].budget:
        columns.append(plain(unit, (each.budget[unit] for each in contenders), "search"))
    return Sheet(columns, "runs", "The winners", [*notes, *comparison.notes()])


def pairs_sheet(comparison: Comparison) -> Sheet:
    pairs, metric = comparison.pairs, comparison.metric
    over_seeds, over_examples = [p.over_seeds for p in pairs], [p.over_examples for p in pairs]
    gaps = [Entry.difference(test.value * metric.scale, metric) for test in over_seeds]
    columns = [key("a", (p.a.name for p in pairs)), key("b", (p.b.name for p in pairs))]
    columns.append(Column("difference", gaps))
    columns += _tests(over_seeds, metric, "over seeds" if any(over_examples) else "")
    notes = [
        "The difference is a less b. "
        "p is that of a two-sided t-test on these two runs' seeds alone, corrected by Holm's "
        "method for the number of pairs. It is paired where they share their seeds and the gap "
        "varies. Each interval is for its pair alone."
    ]
    if any(over_examples):
        columns += _tests(over_examples, metric, "over examples")
        notes.append("Over examples: a paired bootstrap with these seeds, corrected likewise.")
    if any(test.p is None for test in over_seeds):
        notes.append("Unknown: one seed, or seeds that all agree, cannot show a difference.")
    title = f"Differences in {metric_heading(metric)}"
    return Sheet(columns, "pairs", title, [*notes, *comparison.notes()])


def _tests(tests: Sequence[Estimate | None], metric: Metric, span: str) -> list[Column]:
    intervals, ps = [], []
    for test in tests:
        interval = p = Entry("unknown", mark="unknown") if test else Entry()
        if test and test.interval and test.p is not None:
            interval = Entry.plain(show_interval(test.interval, metric, "+"))
            p = Entry(f"{test.p:.2g}" if test.p >= _LEAST_P else f"< {_LEAST_P}", test.p)
        intervals.append(interval)
        ps.append(p)
    return [Column("95% interval", intervals, span), Column("p", ps, span)]
