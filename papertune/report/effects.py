"""Each parameter's effect, from a group's first grid: the only one that is balanced."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from papertune.report.sheet import SEARCH_NOTE, Column, Entry, Sheet, metric_heading, score_entry
from papertune.report.snapshot import Snapshot
from papertune.search.configuration import Configuration
from papertune.search.group import Grid, Group
from papertune.spec.metrics import Metric
from papertune.spec.spaces.params import Value, file_name, varying


@dataclass(frozen=True)
class Comparison:
    """Scores that may be averaged, in the tables' units.

    Attributes:
        epoch: where some trials were stopped, the last epoch that all of them had. Every score
            is then the best until that epoch, since the survivors alone are no fair sample.
    """

    grid: Grid
    scores: list[tuple[Configuration, float]]
    epoch: int | None

    @property
    def names(self) -> list[str]:
        return varying(config.params for config in self.grid.configs)

    @property
    def remark(self) -> str:
        share = f"{len(self.scores)} of the first grid's {len(self.grid.configs)} configurations"
        if self.epoch is None:
            return f"The scores are those of the {share} that completed."
        return f"{share} are compared at epoch {self.epoch}, before any was stopped."

    def at(self, name: str, value: Value) -> list[float]:
        return [score for config, score in self.scores if config.params.get(name) == value]


def compare(group: Group) -> Comparison | None:
    if not group.grids:
        return None
    comparison = Comparison(group.grids[0], *fair_scores(group.grids[0].configs, group.metric))
    return comparison if comparison.scores and comparison.names else None


def fair_scores(
    configs: Sequence[Configuration], metric: Metric
) -> tuple[list[tuple[Configuration, float]], int | None]:
    """The `scores` and the `epoch` of a comparison."""
    stopped = [config.finished[0].epochs for config in configs if config.status == "stopped_early"]
    epoch, scores = min(stopped, default=None), []
    for config in configs:
        stat = config.stat(metric.name)
        if epoch is None and stat:
            scores.append((config, stat.mean * metric.scale))
        elif epoch is not None and config.status in ("completed", "stopped_early"):
            early = [p[metric.name] for p in config.finished[0].curve if p["epoch"] <= epoch]
            scores += [(config, min(early, key=metric.cost) * metric.scale)] if early else []
    return scores, epoch


def effects_sheet(snapshot: Snapshot, group: Group) -> Sheet | None:
    comparison, metric = compare(group), group.metric
    if not comparison:
        return None
    rows = []
    for name in comparison.names:
        for value in comparison.grid.space.axes[name].values:
            configs = [
                config for config in comparison.grid.configs if config.params.get(name) == value
            ]
            scores = comparison.at(name, value)
            completed = sum(config.status == "completed" for config in configs)
            rows.append(
                [
                    *map(Entry.plain, (name, value, len(configs), completed)),
                    Entry.number(statistics.fmean(scores), metric.percent) if scores else Entry(),
                    score_entry(group.best_of(configs), metric),
                ]
            )
    mean = "mean" if comparison.epoch is None else f"mean at epoch {comparison.epoch}"
    columns = [
        *(Column(label, is_key=True) for label in ("parameter", "value")),
        *map(Column, ("configurations", "completed")),
        *(Column(label, metric_heading(metric)) for label in (mean, "best")),
    ]
    notes = [comparison.remark, SEARCH_NOTE, *snapshot.manifest.notes]
    title = snapshot.titled("The effect of each parameter", group)
    return Sheet(file_name(f"effects-{group.name}"), title, columns, rows, notes)
