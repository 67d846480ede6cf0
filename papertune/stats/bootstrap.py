"""How a score would vary on other examples like those that it was measured on."""

import sys
import warnings
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from papertune.stats.intervals import LEVEL, Estimate

RESAMPLES = 4000

_MOST_UNITS = 1000
_FEW_RESAMPLES = 10

Floats = NDArray[np.float64]
ExampleScores = Floats
"""Of shape (examples, seeds, 2): what each example adds to a numerator and to a denominator.

A seed's score is the ratio of the two sums, and a configuration's is the mean over its seeds.
"""


def score_over(examples: ExampleScores) -> Estimate:
    """The score, with Efron's BCa interval. The seeds are taken as they are."""
    value, interval, _ = _bootstrap(examples, lambda scores: scores.mean(axis=-1), "BCa")
    return Estimate(value, interval)


def difference_over(first: ExampleScores, second: ExampleScores) -> Estimate:
    """First less second, on the same examples, which are resampled together.

    The interval is the percentile one: where few examples differ, BCa's is too bold.
    """

    def difference(scores: Floats) -> Floats:
        ones, others = np.split(scores, [first.shape[1]], axis=-1)
        return np.asarray(ones.mean(axis=-1) - others.mean(axis=-1))

    both = np.concatenate([first, second], axis=1)
    value, interval, resampled = _bootstrap(both, difference, "percentile")
    return Estimate(value, interval, _p_of(value, resampled, len(first)), is_paired=True)


def _p_of(value: float, resampled: Floats, examples: int) -> float:
    """Twice the share of the resamples that reach zero.

    A share cannot be smaller than one resample, and a test among many rows needs it to be. So
    where few reach zero, the normal curve's tail stands in for them.
    """
    from scipy.special import ndtr

    if np.ptp(resampled):
        reaching = int(min(np.sum(resampled <= 0), np.sum(resampled >= 0)))
        share = (reaching + 1) / (RESAMPLES + 1)
        if reaching < _FEW_RESAMPLES:
            share = min(share, float(ndtr(-abs(value) / resampled.std())))
    else:  # the same gap on every example: the sign test
        share = 0.5**examples if value else 1
    return min(1.0, max(2 * share, sys.float_info.min))


def scores_from(sums: Floats) -> Floats:
    """Each numerator over its denominator; 0 where that is 0."""
    above, below = sums[..., 0], sums[..., 1]
    return np.asarray(np.divide(above, below, out=np.zeros_like(above), where=below != 0))


def _bootstrap(
    examples: ExampleScores, of_scores: Callable[[Floats], Floats], method: str
) -> tuple[float, tuple[float, float] | None, Floats]:
    """A function of the seeds' scores: its value, its interval, and its value in each resample.

    BCa's cost grows with the square of the count, so many examples are dealt into blocks at random,
    and those are resampled. BCa gives no interval if every example scores alike.
    """
    from scipy.stats import bootstrap

    shuffled = np.random.default_rng(0).permutation(examples)
    count = min(len(examples), _MOST_UNITS)
    blocks = np.array([block.sum(axis=0) for block in np.array_split(shuffled, count)])

    def statistic(places: NDArray[np.int_], axis: int = -1) -> Floats:
        drawn = np.apply_along_axis(np.bincount, axis, places, minlength=count)
        return of_scores(scores_from(np.tensordot(drawn, blocks, 1))).round(12)

    value, places = float(statistic(np.arange(count))), [np.arange(count)]
    if count < 2:
        return value, None, np.zeros(RESAMPLES)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        found = bootstrap(
            places,
            statistic,
            n_resamples=RESAMPLES,
            confidence_level=LEVEL,
            method=method,
            random_state=0,
        )
    low, high = map(float, found.confidence_interval)
    return value, (low, high) if low <= high else None, found.bootstrap_distribution
