"""The finalists' table."""

from papertune.console import count_of
from papertune.report.marks import mark_notes, rank
from papertune.report.sheet import SEARCH_NOTE, Column, Entry, Sheet, metric_heading, score_entry
from papertune.report.snapshot import Snapshot
from papertune.search.configuration import ranked
from papertune.search.group import Group
from papertune.spec.spaces.params import file_name, varying
from papertune.store.labels import seed_noun


def finalists_sheet(snapshot: Snapshot, group: Group) -> Sheet | None:
    if not group.finalists:
        return None
    metric, scored = group.metric, ranked(group.finalists, group.metric)
    rivals = [(config, stat) for config in scored if (stat := config.stat(metric.name))]
    ranking = rank(snapshot, rivals, metric)
    others = [config for config in group.finalists if not config.stat(metric.name)]
    marks = [*ranking.marks, *[""] * len(others)]
    names = list(varying(config.params for config in group.configs))
    rows = [
        [
            *(Entry.plain(config.params.get(name)) for name in names),
            score_entry(config, metric, mark),
        ]
        for config, mark in zip([*scored, *others], marks, strict=True)
    ]
    seeds = count_of(len(group.finalists[0].records), f"validation {seed_noun(snapshot.manifest)}")
    notes = [f"Mean ± SD over {seeds}, the search's own among them.", *mark_notes([ranking])]
    return Sheet(
        file_name(f"finalists-{group.name}"),
        snapshot.titled("Finalists", group),
        [*map(Column, names), Column(metric_heading(metric))],
        rows,
        [*notes, SEARCH_NOTE, *snapshot.manifest.notes],
    )
