"""The best cost to expect from a number of random draws, judging by those that were made.

The mean is that of Dodge et al. (2019). The median and its band are those of Lourie et al. (2024),
with equal tails. None of them holds for a search that learns from its results.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

BAND_LEVEL = 0.8

_SIMULATIONS = 1000
_BISECTIONS = 10

Floats = NDArray[np.float64]


def mean_best(costs: Sequence[float], budgets: Sequence[int]) -> Floats:
    """The mean of the lowest of so many draws, for each budget.

    >>> mean_best([0, 1], [1, 2]).tolist()
    [0.5, 0.25]
    """
    share_as_bad = np.linspace(1, 0, len(costs) + 1)
    chances = -np.diff(share_as_bad ** np.array(budgets)[:, None])
    return np.asarray(chances @ np.sort(costs))


def median_best(costs: Sequence[float], budgets: Sequence[int]) -> tuple[Floats, Floats, Floats]:
    """The median of the lowest of so many draws; then the lower and upper ends of its band.

    The band holds the whole true curve, with the chance `BAND_LEVEL`. An end is infinite where
    the draws are too few to give one.
    """
    count = len(costs)
    ordered = np.concatenate([[-np.inf], np.sort(costs), [np.inf]])
    quantiles = 1 - 0.5 ** (1 / np.array(budgets))
    least, most = _bounds_on_quantiles(count)
    median = ordered[np.ceil(quantiles * count).astype(int)]
    lower = ordered[np.searchsorted(most, quantiles)]
    upper = ordered[np.searchsorted(least, quantiles) + 1]
    return median, lower, upper


def _bounds_on_quantiles(count: int) -> tuple[Floats, Floats]:
    """Between which true quantiles the lowest, second lowest, ... of so many draws all lie."""
    from scipy.special import betaincinv

    ranks = np.arange(1, count + 1)
    simulated = np.sort(np.random.default_rng(0).random((_SIMULATIONS, count)))
    too_small, too_large = (1 - BAND_LEVEL) / 2 / count, (1 - BAND_LEVEL) / 2
    for _ in range(_BISECTIONS):
        tail = (too_small * too_large) ** 0.5
        least = betaincinv(ranks, count + 1 - ranks, tail)
        most = 1 - least[::-1]
        if ((least <= simulated) & (simulated <= most)).all(axis=1).mean() >= BAND_LEVEL:
            too_small = tail
        else:
            too_large = tail
    return least, most
