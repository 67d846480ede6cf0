"""The table that a run leads with: each group's winner, its test score first."""

from papertune.report.answers import edge_finding
from papertune.report.confirmation import held_out, mixed_epochs, shortfall
from papertune.report.example_scores import INTERVAL_HEADING, INTERVAL_NOTE, interval_over_examples
from papertune.report.sheet import SEARCH_NOTE, Column, Entry, Sheet, heading_on, score_entry
from papertune.report.snapshot import Snapshot
from papertune.search.group import Group
from papertune.search.strategies import strategy_of
from papertune.spec.metrics import Metric
from papertune.spec.spaces.params import varying
from papertune.store.labels import seed_noun

_MOST_TEST_METRICS = 2


def winners_sheet(snapshot: Snapshot) -> Sheet | None:
    groups = snapshot.plan.groups
    if not groups:
        return None
    confirmed = [group.confirmation for group in groups]
    columns: list[tuple[Column, list[Entry]]] = [
        (Column("group", is_key=True), [Entry.plain(group.name) for group in groups])
    ]
    tests = {metric.name: metric for group in groups for metric in held_out(snapshot, group)}
    for metric in list(tests.values())[:_MOST_TEST_METRICS]:
        entries = [score_entry(config, metric) for config in confirmed]
        columns.append((Column(heading_on("test", metric)), entries))
        intervals = [interval_over_examples(snapshot, config, metric) for config in confirmed]
        if any(intervals):
            columns.append((Column(INTERVAL_HEADING), [Entry.plain(i or None) for i in intervals]))
    for metric in {group.metric.name: group.metric for group in groups}.values():
        columns += _validation_columns(snapshot, metric)
    searched = [varying(config.params for config in group.configs) for group in groups]
    leaders = [group.ranking[0].params if group.ranking else {} for group in groups]
    for name in dict.fromkeys(name for names in searched for name in names):
        columns.append((Column(name), [Entry.plain(params.get(name)) for params in leaders]))

    headings = [column for column, _ in columns]
    notes = _seed_notes(snapshot, has_test=bool(tests))
    if Column(INTERVAL_HEADING) in headings:
        notes.append(INTERVAL_NOTE)
    if any(group.ranking for group in groups):
        notes.append(SEARCH_NOTE)
    notes += [snapshot.said_of(g, warning) for g in groups for warning in _warnings(snapshot, g)]
    rows = list(zip(*(entries for _, entries in columns), strict=True))
    return Sheet("winners", "Winners", headings, rows, [*notes, *snapshot.manifest.notes])


def _validation_columns(snapshot: Snapshot, metric: Metric) -> list[tuple[Column, list[Entry]]]:
    confirmed, searched = [], []
    for group in snapshot.plan.groups:
        applies = group.metric.name == metric.name
        best = group.chosen_among(group.configs) if group.configs else None
        confirmed.append(score_entry(group.confirmation, metric) if applies else Entry())
        searched.append(score_entry(best, metric) if applies else Entry())
    span = heading_on("validation", metric)
    columns = [(Column("confirmed", span), confirmed)] if snapshot.manifest.confirm else []
    return [*columns, (Column("search", span), searched)]


def _seed_notes(snapshot: Snapshot, *, has_test: bool) -> list[str]:
    done = [
        group
        for group in snapshot.plan.groups
        if group.confirmation and group.confirmation.status == "completed"
    ]
    if not done:
        return []
    count, noun = snapshot.manifest.confirm, seed_noun(snapshot.manifest)
    seeds = f"mean ± SD over {count} fresh {noun}s" if count > 1 else f"one fresh {noun}"
    return [f"{'Test and confirmed' if has_test else 'Confirmed'}: {seeds}."]


def _warnings(snapshot: Snapshot, group: Group) -> list[str]:
    warnings = []
    if group.ranking and not group.winner:
        warnings.append("The search is unfinished; this is its leader so far.")
    elif not group.ranking and any(config.status == "stopped_early" for config in group.configs):
        warnings.append("No configuration has yet run all its epochs.")
    elif group.on_edge and strategy_of(snapshot.manifest).follows_edges:
        warnings.append(edge_finding(group))
    return [*warnings, *filter(None, [shortfall(snapshot, group), mixed_epochs(snapshot, group)])]
