"""What the model is told of each trial that has ended, whichever rule stopped it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import norm, rankdata

from papertune.search.samplers.gp.cube import Array

_POOLED_SHARES = np.array([0.04, 0.08, 0.14, 0.25, 0.4, 0.56, 0.76])
"""Of the epochs. The costs there, and the final ones, set the scale on which gains are compared."""

_CEILING_QUANTILE = 0.6
_PESSIMISM = 0.7
"""Where nothing has been tried, expect a score this many deviations worse than the trials' mean."""


@dataclass(frozen=True)
class Ended:
    """A trial's result, lower for better.

    Attributes:
        shares: of the search's epochs, at each of its reports. None if it failed or diverged.
        bests: its best cost until each of those.
        final: its cost, if it completed.
    """

    shares: Array
    bests: Array
    final: float | None

    @property
    def was_stopped(self) -> bool:
        return self.final is None and len(self.shares) > 0

    @property
    def doubt(self) -> float:
        """How much of its final cost is a forecast, from 0 to 1."""
        return max(0.0, 1 - self.shares[-1]) ** 2 if self.was_stopped else 0.0


def scores_differ(trials: Sequence[Ended]) -> bool:
    """Until they do, trials that stay at chance would seem good, beside those that diverge."""
    bests = {each.bests[-1] if each.was_stopped else each.final for each in trials}
    return len(bests - {None}) > 1


def final_costs(trials: Sequence[Ended]) -> Array:
    """The cost that each trial had, or would have had, in the end. Infinite if it went wrong.

    A stopped trial gains what the completed ones gained on average after the same epoch, but is
    never put ahead of them all. Gains are in normal scores, so that a wild loss counts for little.
    """
    costs = np.array([math.inf if each.final is None else each.final for each in trials])
    stopped = [at for at, each in enumerate(trials) if each.was_stopped]
    completed = [each for each in trials if each.final is not None and len(each.shares)]
    best = costs.min()
    costs[stopped] = [trials[at].bests[-1] for at in stopped]
    if not stopped or not completed:
        return costs
    finals = np.array([each.final for each in completed])
    pool = np.sort(np.concatenate([finals, *map(_pooled, trials)]))
    scale = _normal_scores(pool)
    ends, end_of = np.unique([trials[at].shares[-1] for at in stopped], return_inverse=True)
    then = np.array([np.interp(ends, each.shares, each.bests) for each in completed])
    gains = np.interp(then, pool, scale).mean(axis=0) - np.interp(finals, pool, scale).mean()
    forecasts = np.interp(np.interp(costs[stopped], pool, scale) - gains[end_of], scale, pool)
    costs[stopped] = np.maximum(forecasts, best)
    return costs


def scores_of(costs: Array) -> Array:
    """The mean of two views of the costs, in neither of which a wild loss flattens the others.

    Ranks tell bad trials from worse. Costs that are cut off above the median keep the shape of the
    optimum's basin.
    """
    finite = costs[np.isfinite(costs)]
    ceiling = np.quantile(finite, _CEILING_QUANTILE) if len(finite) else 0
    views = _standardised(_normal_scores(costs)) + _standardised(np.minimum(costs, ceiling))
    return _standardised(views) - _PESSIMISM


def _pooled(trial: Ended) -> Array:
    places = trial.shares.searchsorted(_POOLED_SHARES)
    return trial.bests[places[places < len(trial.bests)]]


def _normal_scores(costs: Array) -> Array:
    return np.asarray(norm.ppf((rankdata(costs) - 0.5) / len(costs)))


def _standardised(values: Array) -> Array:
    return np.asarray((values - values.mean()) / (values.std() or 1))
