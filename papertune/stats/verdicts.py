"""Which rows of a column of scores are worse than its best."""

import statistics
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from papertune.stats.intervals import LEVEL, NEGLIGIBLE, Scores

Verdict = Literal["best", "tied", "worse", "unknown"]

_RISK = 1 - LEVEL
_OWN_ERRORS = 3
_ERRATIC = 10

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


def verdicts(
    rows: Sequence[Scores],
    goal: Literal["min", "max"],
    *,
    of: int = 0,
    second_test: Callable[[int, int], float | None] = lambda row, best: None,
) -> list[Verdict]:
    """A verdict on each row, by a one-sided t-test on the variance that the rows pool.

    Any row might have come out best, so the risk of 5% is divided by their number. The verdicts
    follow the means: a row is tied if one behind it is. An erratic row, whose SD is over ten times
    the median, cannot hold those ahead of it so; it is worse if one of them is.

    Args:
        rows: each with at least one score.
        goal: whether less or more is better.
        of: how many compete in all, where only the leaders are given.
        second_test: given the places of a row and of the best, another test's two-sided p, or
            None. A row is worse only if that test agrees. Where no row's seeds differ it decides
            alone, but never for a single seed.

    Example:
        >>> verdicts([{0: 90, 1: 92}, {0: 91, 1: 89}, {0: 70, 1: 71}], "max")
        ['best', 'tied', 'worse']
    """
    means = np.array([statistics.fmean(row.values()) for row in rows])
    best = int(means.argmax() if goal == "max" else means.argmin())
    gaps, risk = abs(means - means[best]), _RISK / max(of, len(rows), 2)
    variances = np.array([_variance(row, mean) for row, mean in zip(rows, means, strict=True)])
    varies = variances > 0
    if has_noise := varies.any():
        is_erratic = np.sqrt(variances) > _ERRATIC * np.median(np.sqrt(variances[varies]))
        is_clear = gaps > _margins(rows, variances, varies & ~is_erratic, best, risk)
    else:
        is_erratic, is_clear = varies, ~varies

    found: list[Verdict] = ["tied" if gap else "best" for gap in gaps]
    shown, tied_to = [], 0.0
    for row in sorted(map(int, np.flatnonzero(gaps)), key=lambda row: -gaps[row]):
        can_tell = has_noise or min(len(rows[row]), len(rows[best])) > 1
        p = second_test(row, best) if can_tell and is_clear[row] else None
        if p is None and not has_noise:
            found[row] = "unknown"
        elif is_clear[row] and (p is None or p / 2 < risk):
            shown.append(gaps[row])
        elif not is_erratic[row]:
            tied_to = gaps[row]
            break
    worse_from = min((gap for gap in shown if gap > tied_to), default=np.inf)
    return ["worse" if gap >= worse_from else each for gap, each in zip(gaps, found, strict=True)]


def _variance(row: Scores, mean: float) -> float:
    """0 for one seed, and for seeds that differ only by rounding."""
    variance = sum((score - mean) ** 2 for score in row.values()) / max(1, len(row) - 1)
    return variance if variance > (1e-12 * mean) ** 2 else 0.0


def _margins(
    rows: Sequence[Scores], variances: Floats, pooled: Flags, best: int, risk: float
) -> Floats:
    """How far behind the best each row may be by chance.

    The pooled variance understates that of a noisy row. So a margin is also at least three
    standard errors by the two rows' own variances, or as many as the t-test asks if that is fewer.
    """
    from scipy.special import stdtrit  # scipy.stats takes a second to import

    seeds = np.array([len(row) for row in rows])
    freedoms = seeds[pooled] - 1
    freedom = freedoms.sum()
    if variances.all() and (paired := _without_seed_effects(rows, pooled)) is not None:
        variances, freedom = paired, freedom - freedoms[0]
    common = np.average(variances[pooled], weights=freedoms)
    t = stdtrit(freedom, 1 - risk)
    by_all, by_own = common / seeds, np.maximum(variances, common) / seeds
    return np.asarray(
        np.maximum(
            t * np.sqrt(by_all + by_all[best]), min(t, _OWN_ERRORS) * np.sqrt(by_own + by_own[best])
        )
    )


def _without_seed_effects(rows: Sequence[Scores], pooled: Flags) -> Floats | None:
    """Each row's variance about what each seed does to all rows, as in a two-way ANOVA.

    None unless the rows share their seeds, and an F-test shows that those move them together.
    None also if nothing is left, since the same gap on a few seeds is no proof of a constant one.
    """
    from scipy.special import fdtrc

    count, each = int(pooled.sum()), len(rows[0]) - 1
    if count < 2 or any(row.keys() != rows[0].keys() for row in rows):
        return None
    scores = np.array([[row[seed] for seed in rows[0]] for row in rows])
    effects = scores[pooled].mean(axis=0)
    left = (scores - effects).var(axis=1, ddof=1) * count / (count - 1)
    within, between = left[pooled].mean(), effects.var(ddof=1)
    if within <= NEGLIGIBLE * between:
        return None
    is_shown = fdtrc(each, each * (count - 1), count * between / within) < _RISK
    return np.asarray(left) if is_shown else None
