"""The table that a run leads with: each group's winner, its test score first."""

from papertune.report.findings.confirmation import confirmed
from papertune.report.findings.example_scores import INTERVAL_HEADING, INTERVAL_NOTE
from papertune.report.findings.group import GroupFindings
from papertune.report.findings.run import Findings
from papertune.report.snapshot import Snapshot
from papertune.report.tables.sheet import Column, Entry, Filled, Sheet, key, plain, score_entry
from papertune.report.wording import SEARCH_NOTE, heading_on
from papertune.spec.metrics import Metric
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
        columns.append((Column(heading_on("test", metric)), entries))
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
    if any(column.label == INTERVAL_HEADING for column, _ in columns):
        notes.append(INTERVAL_NOTE)
    if any(group.ranking for group in groups):
        notes.append(SEARCH_NOTE)
    notes += [snapshot.said_of(f.group, text) for f in findings.groups for text in _warnings(f)]
    return Sheet.of(columns, "winners", "Winners", [*notes, *snapshot.manifest.notes])


def _validation_columns(snapshot: Snapshot, metric: Metric) -> list[Filled]:
    fresh, searched = [], []
    for group in snapshot.plan.groups:
        applies = group.metric.name == metric.name
        best = group.chosen_among(group.configs) if group.configs else None
        fresh.append(score_entry(group.confirmation, metric) if applies else Entry())
        searched.append(score_entry(best, metric) if applies else Entry())
    span = heading_on("validation", metric)
    columns = [(Column("confirmed", span), fresh)] if snapshot.manifest.confirm else []
    return [*columns, (Column("search", span), searched)]


def _warnings(found: GroupFindings) -> list[str]:
    group, standing = found.group, ""
    if group.ranking and not group.winner:
        standing = "The search is unfinished; this is its leader so far."
    elif not group.ranking and any(config.status == "stopped_early" for config in group.configs):
        standing = "No configuration has yet run all its epochs."
    elif found.snapshot.manifest.search == "refine":  # it has looked beyond the listed values
        standing = found.edge
    return list(filter(None, [standing, found.shortfall, found.mixed_epochs]))
