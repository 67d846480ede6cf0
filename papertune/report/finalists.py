"""The finalists' table; and, where there were none, whether one seed could choose a winner."""

import math

from papertune.console import count_of
from papertune.report.marks import mark_notes, rank
from papertune.report.sheet import SEARCH_NOTE, Column, Entry, Sheet, metric_heading, score_entry
from papertune.report.snapshot import Snapshot
from papertune.search.configuration import Configuration, ranked
from papertune.search.group import Group
from papertune.spec.params import file_name, varying

_MOST_SUGGESTED = 5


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
    seeds = count_of(len(group.finalists[0].records), "validation seed")
    notes = [f"Mean ± SD over {seeds}, the search's own among them.", *mark_notes([ranking])]
    return Sheet(
        file_name(f"finalists-{group.name}"),
        snapshot.titled("Finalists", group),
        [*map(Column, names), Column(metric_heading(metric))],
        rows,
        [*notes, SEARCH_NOTE, *snapshot.manifest.notes],
    )


def as_chosen_among(group: Group) -> list[Configuration]:
    """The configurations, best first, on the seeds that chose the winner."""
    finalists = ranked(group.finalists, group.metric) if group.winner else []
    return finalists if len(finalists) > 1 else list(group.ranking)


def one_seed_warning(snapshot: Snapshot, group: Group) -> str:
    """Empty unless other leaders are within what chance does to the gap between two seeds."""
    if snapshot.manifest.seeds > 1 or group.finalists or group.objectives or not group.seed_sd:
        return ""
    chance = 2 * math.sqrt(2) * group.seed_sd
    best = group.score(group.ranking[0])
    close = sum(abs(group.score(config) - best) < chance for config in group.ranking)
    if close < 2:
        return ""
    return (
        f"One seed cannot tell the best {close} configurations apart. Run the command again with "
        f"--finalists {min(close, _MOST_SUGGESTED)} to choose on more seeds."
    )
