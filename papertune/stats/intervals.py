"""Student's t intervals and tests, for the few seeds that a study can afford."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

LEVEL = 0.95
NEGLIGIBLE = 1e-8
"""The share of a variance that may be no more than the scores' rounding."""

Scores = Mapping[int, float]
"""A configuration's score on each of its seeds."""


@dataclass(frozen=True)
class Estimate:
    """A mean, or a difference of means.

    Attributes:
        interval: at `LEVEL`. None where the seeds show nothing: there is one, or all agree.
        p: two-sided, against a true value of 0; None likewise.
        is_paired: a difference that was taken seed by seed.
    """

    value: float
    interval: tuple[float, float] | None = None
    p: float | None = None
    is_paired: bool = False


def mean_of(values: Sequence[float]) -> Estimate:
    """
    >>> [round(end, 2) for end in mean_of([1, 2, 3]).interval]
    [-0.48, 4.48]
    """
    mean = statistics.fmean(values)
    if not _varies(values):
        return Estimate(mean)
    return _estimate(mean, _variance_of_mean(values), len(values) - 1)


def difference_of(first: Scores, second: Scores) -> Estimate:
    """First less second: by a paired test if they have the same seeds, and by Welch's if not.

    The same gap on a few seeds is no proof of a constant one, so it too gets Welch's.
    """
    ones, others = list(first.values()), list(second.values())
    value = statistics.fmean(ones) - statistics.fmean(others)
    if min(len(ones), len(others)) < 2 or not (_varies(ones) or _varies(others)):
        return Estimate(value)
    parts = [(_variance_of_mean(values), len(values) - 1) for values in (ones, others)]
    variance = sum(part for part, _ in parts)
    if first.keys() == second.keys():
        paired = _variance_of_mean([first[seed] - second[seed] for seed in first])
        if paired > NEGLIGIBLE * variance:
            return _estimate(value, paired, len(first) - 1, is_paired=True)
    freedom = variance**2 / sum(part**2 / own_freedom for part, own_freedom in parts)
    return _estimate(value, variance, freedom)


def _estimate(
    value: float, variance: float, freedom: float, *, is_paired: bool = False
) -> Estimate:
    from scipy.special import stdtr, stdtrit  # scipy.stats takes a second to import

    error = math.sqrt(variance)
    half = error * float(stdtrit(freedom, (1 + LEVEL) / 2))
    p = 2 * float(stdtr(freedom, -abs(value) / error))
    return Estimate(value, (value - half, value + half), p, is_paired)


def _varies(values: Sequence[float]) -> bool:
    return len(set(values)) > 1


def _variance_of_mean(values: Sequence[float]) -> float:
    return statistics.variance(values) / len(values)
