"""How much a trial is slowed by the others on its card, inferred from stretches of trials.

    log(seconds an epoch) = size(parameters) + slowing(company) + noise

Both terms are Gaussian processes, so a trial is compared above all with itself in other company,
then with its configuration's other seeds, and then with trials of similar parameters. How much
sizes and noise vary is not known beforehand, so a few guesses are weighed by the evidence.

`slowing` is 0 for a trial alone. From k trials to k + 1 it rises by slope_k × log((k + 1) / k):
a slope of 0 is sharing for free, and 1 is taking turns, which gains nothing.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from papertune.spec.spaces.params import key_of
from papertune.store.sharing import Stretch

Floats = NDArray[np.floating[Any]]

_DRAWS = 400

# Standard deviations, of a logarithm of seconds.
_BY_PARAMETERS = (0.05, 0.7)
_BY_CONFIGURATION = (0.02, 0.15, 0.5)
_BY_NOISE = (0.04, 0.12, 0.35)
_BY_COLD_START = 0.5
_BY_CELL = 10

# Before any measurement, slopes are expected to begin low, and to change little by little.
_FIRST_SLOPE, _FIRST_SLOPE_SD = 0.3, 0.45
_RISE_A_DOUBLING, _RISE_SD = 0.1, 0.35


def throughputs(stretches: Sequence[Stretch], most: int) -> Floats:
    """(draws, most): trials an hour with 1, 2, ... trials on a card, in those with 1.

    Epochs and the rest of a trial, which is often work for the CPU, each have their own slowing.
    """
    levels, random = np.arange(1, most + 1), np.random.default_rng(0)
    seconds = np.zeros((_DRAWS, most))
    for kind in ([s for s in stretches if s.epochs], [s for s in stretches if not s.epochs]):
        if kind:
            slopes = _draw_slopes(kind, most, random).clip(min=0)
            slowing = _steps([each.company for each in kind], most) @ slopes.mean(axis=0)
            alone = np.array([each.seconds for each in kind]) / np.exp(slowing)
            trials = len({(each.cell, each.trial_id) for each in kind})
            seconds += alone.sum() / trials * np.exp(slopes @ _steps(levels, most).T)
    return levels * seconds[:, :1] / seconds


def _steps(companies: Any, most: int) -> Floats:
    """(companies, most - 1): what each slope counts for in that company."""
    knots = np.log(np.arange(1, most + 1))
    return np.asarray(np.log(companies)[:, None] - knots[:-1]).clip(0, np.diff(knots))


def _draw_slopes(stretches: Sequence[Stretch], most: int, random: np.random.Generator) -> Floats:
    """(draws, most - 1), from the posterior."""
    doublings = np.log2(np.arange(1, most))
    expected = _FIRST_SLOPE + _RISE_A_DOUBLING * doublings
    prior = _FIRST_SLOPE_SD**2 + _RISE_SD**2 * np.minimum.outer(doublings, doublings)

    steps = _steps([each.company for each in stretches], most)
    logs = np.log([each.seconds / (each.epochs or 1) for each in stretches])
    surprise = logs - logs.mean() - steps @ expected
    is_cold = np.array([each.is_cold for each in stretches])
    common = _BY_CELL**2 * _same([each.cell for each in stretches]) + steps @ prior @ steps.T
    common += _BY_COLD_START**2 * np.outer(is_cold, is_cold)
    likeness, same = _likeness(stretches), _same([s.cell + key_of(s.params) for s in stretches])
    # A long stretch is still not exact: the others on the card differ in size, too.
    noise = np.diag([0.3 + 0.7 / max(1, each.epochs) for each in stretches])

    evidence, posteriors, crossed = [], [], steps @ prior
    for sds in product(_BY_PARAMETERS, _BY_CONFIGURATION, _BY_NOISE):
        covariance = common + sds[0] ** 2 * likeness + sds[1] ** 2 * same + sds[2] ** 2 * noise
        solved = np.linalg.solve(covariance, np.column_stack([surprise, crossed]))
        evidence.append(-(surprise @ solved[:, 0] + np.linalg.slogdet(covariance)[1]) / 2)
        posteriors.append((expected + crossed.T @ solved[:, 0], prior - crossed.T @ solved[:, 1:]))
    weights = np.exp(np.array(evidence) - max(evidence))
    counts = random.multinomial(_DRAWS, weights / weights.sum())
    return np.concatenate(
        [
            random.multivariate_normal(*posterior, size=count, check_valid="ignore", method="eigh")
            for posterior, count in zip(posteriors, counts, strict=True)
            if count
        ]
    )


def _likeness(stretches: Sequence[Stretch]) -> Floats:
    """For each pair, from 0 to 1: the mean over the parameters that vary. Numbers go by rank."""
    parts = []
    for name in sorted({name for each in stretches for name in each.params}):
        values: list[Any] = [each.params.get(name) for each in stretches]
        if len(set(values)) < 2:
            continue
        if all(isinstance(value, int | float) for value in values):
            ranks = np.unique(values, return_inverse=True)[1]
            parts.append(1 - np.abs(np.subtract.outer(ranks, ranks)) / ranks.max())
        else:
            parts.append(_same(list(map(repr, values))))
    return np.mean(parts, axis=0) if parts else np.ones((len(stretches),) * 2)


def _same(names: Sequence[str]) -> Floats:
    codes = np.unique(names, return_inverse=True)[1]
    return np.equal.outer(codes, codes).astype(float)
