"""The table of a Pareto front."""

from papertune.report.sheet import SEARCH_NOTE, Column, Entry, Sheet, metric_heading, score_entry
from papertune.report.snapshot import Snapshot
from papertune.search.group import Group
from papertune.search.selection.pareto import costs_on
from papertune.spec.spaces.params import file_name, varying


def front_sheet(snapshot: Snapshot, group: Group) -> Sheet | None:
    if not group.objectives:
        return None
    names = varying(config.params for config in group.configs)
    confirmations = [group.confirmation_of(config) for config in group.front]
    confirmed = [
        metric
        for metric in snapshot.manifest.metrics
        if any(each and each.stat(metric.name) for each in confirmations)
    ]
    columns = [Column("point", is_key=True), *map(Column, names)]
    columns += [Column(metric_heading(metric), "search") for metric in group.objectives]
    columns += [Column(metric_heading(metric), "confirmed") for metric in confirmed]
    rows = [
        [
            Entry.plain(number),
            *(Entry.plain(config.params.get(name)) for name in names),
            *(score_entry(config, metric) for metric in group.objectives),
            *(score_entry(confirmation, metric) for metric in confirmed),
        ]
        for number, (config, confirmation) in enumerate(
            zip(group.front, confirmations, strict=True), 1
        )
    ]
    notes = [f"No other of the {len(group.ranking)} completed configurations beats these on all."]
    if lacking := [c for c in group.ranking if costs_on(c, group.objectives) is None]:
        absent = [m.name for m in group.objectives if not lacking[0].stat(m.name)]
        notes = [f"Left out, as they gave no finite {' or '.join(absent)}: {len(lacking)}."]
    if not group.winner:
        notes.append("The search is unfinished; this is its front so far.")
    notes += [SEARCH_NOTE, *snapshot.manifest.notes]
    title = snapshot.titled("The Pareto front", group)
    return Sheet(file_name(f"front-{group.name}"), title, columns, rows, notes)
