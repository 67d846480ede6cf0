"""Comparing methods over many data sets by their ranks, as in Demšar (2006)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from papertune.stats.intervals import LEVEL

RISK = round(1 - LEVEL, 10)

Costs = Sequence[Sequence[float]]
"""For each data set, each method's score, signed so that less is better."""


@dataclass(frozen=True)
class RankTest:
    """Whether methods differ over data sets.

    Attributes:
        name: "Friedman", or for two methods "Wilcoxon".
        p: against no difference among any of them.
        pairs: for each two methods, Nemenyi's p, which allows for the number of pairs.
        critical_difference: of two mean ranks, at which that p is 5%. None for two methods.
    """

    name: str
    statistic: float
    p: float
    pairs: Sequence[Sequence[float]]
    critical_difference: float | None = None

    def differ(self, one: int, other: int) -> bool:
        """No pair does unless the test of all methods has shown a difference."""
        return max(self.p, self.pairs[one][other]) < RISK

    def alike(self, order: Sequence[int]) -> list[Sequence[int]]:
        """The longest runs of methods, given by rank, in which no two are shown to differ."""
        runs: list[Sequence[int]] = []
        for start, first in enumerate(order):
            run = [method for method in order[start:] if not self.differ(first, method)]
            if len(run) > 1 and not (runs and run[-1] == runs[-1][-1]):
                runs.append(run)
        return runs


def mean_ranks(costs: Costs) -> list[float]:
    """The best has rank 1, and equal scores share the mean of their ranks.

    >>> mean_ranks([[1, 2, 3], [5, 5, 4]])
    [1.75, 2.25, 2.0]
    """
    from scipy.stats import rankdata  # it takes a second to import

    return list(map(float, rankdata(_rounded(costs), axis=1).mean(axis=0)))


def rank_test(costs: Costs) -> RankTest:
    """Friedman's test, corrected for ties, and Nemenyi's; for two methods, Wilcoxon's."""
    from scipy import stats

    table = _rounded(costs)
    datasets, methods = table.shape
    statistic, p = 0.0, 1.0
    any_differ = np.ptp(table, axis=1).any()
    if methods == 2:
        if any_differ:
            statistic, p = map(float, stats.wilcoxon(_rounded(np.diff(table).T, 9)[0]))
        return RankTest("Wilcoxon", statistic, p, [[1.0, p], [p, 1.0]])
    if any_differ:
        statistic, p = map(float, stats.friedmanchisquare(*table.T))
    ranks = np.array(mean_ranks(costs))
    error = math.sqrt(methods * (methods + 1) / (12 * datasets))
    ranges = stats.studentized_range(methods, np.inf)
    pairs = ranges.sf(abs(ranks[:, None] - ranks) / error)
    return RankTest("Friedman", statistic, p, pairs.tolist(), float(ranges.ppf(LEVEL)) * error)


def _rounded(costs: Costs | NDArray[np.float64], digits: int = 12) -> NDArray[np.float64]:
    """Two means that differ only by the rounding of their sums are a tie."""
    return np.array([[float(f"{cost:.{digits}g}") for cost in row] for row in costs])
