"""Which parameters mattered; and each one's effect, from the first grid, which is balanced."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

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
class Cut:
    """How far all the configurations came, such as "at epoch 3", and what then became of some."""

    place: str
    fate: str

    def __str__(self) -> str:
        return f"{self.place}, before any was {self.fate}"


@dataclass(frozen=True)
class Effects:
    """Scores that may be averaged, in the tables' units.

    Attributes:
        cut: where some were stopped or dropped, since the survivors alone are no fair sample.
    """

    grid: Grid
    scores: list[tuple[Configuration, float]]
    cut: Cut | None

    @cached_property
    def names(self) -> list[str]:
        return varying(config.params for config in self.grid.configs)

    @property
    def remark(self) -> str:
        share = f"{len(self.scores)} of the first grid's {len(self.grid.configs)} configurations"
        if self.cut is None:
            return f"The scores are those of the {share} that completed."
        return f"{share} are compared {self.cut}."

    def at(self, name: str, value: Value) -> list[float]:
        return [score for config, score in self.scores if config.params.get(name) == value]


def effects_in(group: Group) -> Effects | None:
    if not group.grids:
        return None
    effects = Effects(group.grids[0], *fair_scores(group.grids[0].configs, group.metric))
    return effects if effects.scores and effects.names else None


def fair_scores(
    configs: Sequence[Configuration], metric: Metric
) -> tuple[list[tuple[Configuration, float]], Cut | None]:
    """The `scores` and the `cut` of `Effects`."""
    scored = [c for c in configs if c.status == "completed" or c.was_cut_short]
    if stopped := [c.finished[0].epochs for c in scored if c.status == "stopped_early"]:
        epoch, scores = min(stopped), []
        for config in scored:
            early = [p[metric.name] for p in config.finished[0].curve if p["epoch"] <= epoch]
            scores += [(config, min(early, key=metric.cost) * metric.scale)] if early else []
        return scores, Cut(f"at epoch {epoch}", "stopped")
    if any(config.dropped for config in scored):
        by_fold = [config.by_fold(metric.name) for config in scored]
        shared = set(by_fold[0]).intersection(*by_fold)
        means = [fmean(each[fold] for fold in shared) * metric.scale for each in by_fold]
        return list(zip(scored, means, strict=True)), Cut(f"on {len(shared)} folds", "dropped")
    stats = [(config, config.stat(metric.name)) for config in scored]
    return [(config, stat.mean * metric.scale) for config, stat in stats if stat], None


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
    scores, cut = fair_scores(configs, group.metric)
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
    when = f" {cut}" if cut else ""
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
