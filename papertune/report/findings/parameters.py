"""Which parameters mattered; and each one's effect, from the first grid, which is balanced."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from papertune.report.snapshot import Snapshot
from papertune.search.configuration import Configuration
from papertune.search.group import Grid, Group
from papertune.spec.metrics import Metric
from papertune.spec.spaces.params import Value, varying
from papertune.stats.importance import importances

EFFECTS_TITLE = "The effect of each parameter"
NO_EFFECT = "no clear effect"
IMPORTANCE_TITLE = "The importance of each parameter"

_FEWEST = 5
_FEWEST_CONFOUNDED = 30
_LEAST_CONFOUNDED = 0.15  # of the variance; docs/statistics.md has the simulation behind both
_MOST = 1000  # more configurations would cost seconds, and change little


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


@dataclass(frozen=True)
class Importance:
    """`shares` are in percent, the greatest first, and None where there is no clear effect."""

    shares: dict[str, float | None]
    notes: list[str]


def importance_in(snapshot: Snapshot, group: Group) -> Importance | None:
    """Of several grids it takes the first, since the finer ones all lie where scores are good."""
    # The Gaussian process moves idle parameters along with those that matter. In a short search
    # an idle one can then take all the credit, and in a long one a little.
    is_confounded = snapshot.manifest.uses_gaussian_process
    configs = group.grids[0].configs if group.grids else group.configs
    scores, epoch = fair_scores(configs, group.metric)
    costs = [(config.params, group.metric.cost(score)) for config, score in scores]
    diverged = [(c.params, math.inf) for c in configs if c.status == "diverged"]
    known = [*costs, *diverged]
    used = known[:: max(1, math.ceil(len(known) / _MOST))]
    names = varying(params for params, _ in used)
    if len(used) < (_FEWEST_CONFOUNDED if is_confounded else _FEWEST) or len(names) < 2:
        return None
    shares = importances([params for params, _ in used], [cost for _, cost in used], names)
    if is_confounded:
        shares = {n: s if s and s >= _LEAST_CONFOUNDED else None for n, s in shares.items()}
    count = f"{len(used)} of {len(known)}" if len(used) < len(known) else len(used)
    when = f" at epoch {epoch}, before any was stopped" if epoch else ""
    which = " of the first grid" if len(group.grids) > 1 else ""
    notes = [f"From the ranks of {count} configurations{which}{when}."]
    if diverged:
        notes.append("Those that diverged rank last.")
    if any(shares.values()):
        notes.append(
            "Importance is the share of the ranks' variance that only a model with the parameter "
            "explains; a joint effect counts for both parameters."
        )
    if not all(shares.values()):
        notes.append(
            f"No clear effect: none beyond chance, or under {_LEAST_CONFOUNDED:.0%}, which this "
            "sampler can lend to a parameter that has none."
            if is_confounded
            else "No clear effect: none beyond chance at 5%, which more trials may change."
        )
    return Importance({name: share and 100 * share for name, share in shares.items()}, notes)
