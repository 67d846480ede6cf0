"""Each parameter's effect, from a group's first grid: the only one that is balanced."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from papertune.search.configuration import Configuration
from papertune.search.group import Grid, Group
from papertune.spec.metrics import Metric
from papertune.spec.spaces.params import Value, varying

EFFECTS_TITLE = "The effect of each parameter"


@dataclass(frozen=True)
class Effects:
    """Scores that may be averaged, in the tables' units.

    Attributes:
        epoch: where some trials were stopped, the last epoch that all of them had. Every score
            is then the best until that epoch, since the survivors alone are no fair sample.
    """

    grid: Grid
    scores: list[tuple[Configuration, float]]
    epoch: int | None

    @cached_property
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


def effects_in(group: Group) -> Effects | None:
    if not group.grids:
        return None
    effects = Effects(group.grids[0], *fair_scores(group.grids[0].configs, group.metric))
    return effects if effects.scores and effects.names else None


def fair_scores(
    configs: Sequence[Configuration], metric: Metric
) -> tuple[list[tuple[Configuration, float]], int | None]:
    """The `scores` and the `epoch` of `Effects`."""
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
