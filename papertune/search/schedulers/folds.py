"""Dropping a configuration whose first folds show that its mean will not beat the leader's.

Only differences on the same fold are used, so it does not matter that some folds are easier.
"""

import math
from collections.abc import Sequence
from statistics import fmean, variance

from papertune.search.configuration import Configuration
from papertune.search.group import Group
from papertune.store.decisions import Dropped
from papertune.store.manifest import Manifest

FIRST_FOLDS = 2
"""Every configuration runs so many."""

_LEAST_CHANCE = 0.01
_PEERS = 3
_PEERS_WEIGHT = 4
"""In degrees of freedom. Two or three differences of its own may agree by luck."""


class Race:
    """One group's. A verdict follows from which configurations have completed, in any order."""

    def __init__(self, group: Group, manifest: Manifest) -> None:
        self._group, self._folds = group, manifest.folds
        self._places = max(1, manifest.finalists)
        self._leaders: list[tuple[float, ...]] = []  # their costs by fold; equal ones count once
        for config in group.ranking:
            self.take_in(config)

    def take_in(self, config: Configuration) -> None:
        if self._folds and config.status == "completed":
            known = {*self._leaders, tuple(self._costs(config).values())}
            self._leaders = sorted(known, key=lambda costs: (fmean(costs), costs))
            del self._leaders[self._places + _PEERS :]

    def verdict(self, config: Configuration) -> Dropped | None:
        """It must beat the leader, or the last of the finalists. A failed fold will run again."""
        if config.status == "diverged":
            return self._dropped(config, None, "it diverged, so it can have no mean")
        if config.status == "failed" or len(self._leaders) < max(2, self._places):
            return None
        peers = list(self._leaders)
        rival = peers.pop(self._places - 1)
        costs = self._costs(config)
        gaps = [cost - rival[fold] for fold, cost in costs.items()]
        usual = fmean(variance(a - b for a, b in zip(each, rival, strict=True)) for each in peers)
        if chance_to_catch_up(gaps, self._folds, usual) >= _LEAST_CHANCE:
            return None
        metric, gap, own = self._group.metric, fmean(gaps), fmean(costs.values())
        behind, ahead = (metric.show(metric.cost(cost)) for cost in (own, own - gap))
        whom = "the leader" if self._places == 1 else f"the last of the best {self._places}"
        reason = f"on those it had {metric.heading} {behind} where {whom} had {ahead}"
        return self._dropped(config, metric.cost(fmean(rival) + gap), reason)

    def _costs(self, config: Configuration) -> dict[int, float]:
        metric = self._group.metric
        return {fold: metric.cost(score) for fold, score in config.by_fold(metric.name).items()}

    def _dropped(self, config: Configuration, estimate: float | None, reason: str) -> Dropped:
        return Dropped(
            group=self._group.params,
            params=config.params,
            folds=len({record.fold for record in config.finished}),
            estimate=estimate,
            reason=reason,
        )


def chance_to_catch_up(gaps: Sequence[float], folds: int, usual: float) -> float:
    """That the mean gap over all the folds is below 0, by Student's t prediction of the others.

    Args:
        gaps: by how much it is behind on each fold so far; two or more, and fewer than `folds`.
        usual: the variance of such gaps among the leaders, which is pooled with their own.

    >>> round(chance_to_catch_up([1, 3], folds=5, usual=2), 3)
    0.025
    """
    from scipy.special import stdtr  # slow to load, and most searches have no folds

    count, gap = len(gaps), fmean(gaps)
    freedom = count - 1 + _PEERS_WEIGHT
    pooled = ((count - 1) * variance(gaps) + _PEERS_WEIGHT * usual) / freedom
    error = math.sqrt(pooled * (1 / count - 1 / folds))
    return float(stdtr(freedom, -gap / error)) if error else float(gap <= 0)
