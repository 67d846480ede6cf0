"""How a score would vary on other examples like those that it was measured on."""

from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from papertune.stats.intervals import LEVEL, Estimate

RESAMPLES = 4000

_TAILS = [(1 - LEVEL) / 2, (1 + LEVEL) / 2]

Floats = NDArray[np.float64]
ExampleScores = Floats
"""Of shape (examples, seeds, 2): what each example adds to a numerator and to a denominator.

A seed's score is the ratio of the two sums, and a configuration's is the mean over its seeds.
"""


def score_over(examples: ExampleScores) -> Estimate:
    """The score, with Efron's BCa interval. The seeds are taken as they are."""
    value = float(scores_from(examples.sum(axis=0)).mean().round(12))
    resampled = scores_from(_resampled_sums(examples)).mean(axis=1).round(12)
    share_below = (np.mean(resampled < value) + np.mean(resampled <= value)) / 2
    each_left_out = scores_from(examples.sum(axis=0) - examples).mean(axis=1)
    influence = (each_left_out.mean() - each_left_out).round(12)
    if not influence.any() or not 0 < share_below < 1:
        return Estimate(value)
    normal = NormalDist()
    bias = normal.inv_cdf(share_below)
    acceleration = np.sum(influence**3) / (6 * np.sum(influence**2) ** 1.5)
    shifted = [bias + normal.inv_cdf(tail) for tail in _TAILS]
    tails = [normal.cdf(bias + z / (1 - acceleration * z)) for z in shifted]
    low, high = np.quantile(resampled, tails).tolist()
    return Estimate(value, (low, high))


def difference_over(first: ExampleScores, second: ExampleScores) -> Estimate:
    """First less second, on the same examples, which are resampled together.

    The interval is the percentile one: where few examples differ, BCa's is too bold.
    """

    def difference(sums: Floats) -> Floats:
        ones, others = np.split(scores_from(sums), [first.shape[1]], axis=-1)
        return np.asarray((ones.mean(axis=-1) - others.mean(axis=-1)).round(12))

    both = np.concatenate([first, second], axis=1)
    resampled = difference(_resampled_sums(both))
    low, high = np.quantile(resampled, _TAILS).tolist()
    beyond_zero = int(min(np.sum(resampled <= 0), np.sum(resampled >= 0)))
    p = min(1.0, 2 * (beyond_zero + 1) / (RESAMPLES + 1))
    return Estimate(float(difference(both.sum(axis=0))), (low, high), p, is_paired=True)


def scores_from(sums: Floats) -> Floats:
    """Each numerator over its denominator; 0 where that is 0."""
    above, below = sums[..., 0], sums[..., 1]
    return np.asarray(np.divide(above, below, out=np.zeros_like(above), where=below != 0))


def _resampled_sums(examples: ExampleScores) -> Floats:
    """Most examples are alike, so it is quicker to draw how often each kind comes up."""
    count = len(examples)
    kinds, sizes = np.unique(examples.reshape(count, -1), axis=0, return_counts=True)
    generator, shares = np.random.default_rng(0), sizes / count
    sums = [generator.multinomial(count, shares) @ kinds for _ in range(RESAMPLES)]
    return np.reshape(sums, (RESAMPLES, *examples.shape[1:]))
