"""Where an unfinished trial is likely to end, from what became of those that completed.

A cost is first replaced by its normal score among the best-so-far costs of all trials at all rungs.
So neither the metric's units nor a wild loss matter, and costs lie far apart where many trials have
struggled to get from one to the other. With z the trial's score at its last rung r, of T epochs,

    final score = z - mean(g) + s * sqrt(1 + 1/n) * t4,
    s**2 = (4 * s0**2 + sum((g - mean(g))**2)) / (4 + n - 1),    s0 = 0.45 * sqrt(1 - r/T),

where g holds what each of the n completed trials gained from r to its end, and t4 is Student's t
with four degrees of freedom. The more those gains differ, the less the rung is trusted.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from statistics import NormalDist, fmean

from papertune.spec.schedule import default_grace
from papertune.spec.scheduler import SearchView, TrialView

_RUNG_PERCENTS = (4, 8, 14, 40, 56, 76)
_PRIOR_SPREAD = 0.45
_PRIOR_TRIALS = 4
_NORMAL = NormalDist()


def rungs_of(epochs: int, grace: int) -> list[int]:
    """The epochs after which trials are compared.

    >>> rungs_of(50, grace=13), rungs_of(4, grace=1)
    ([2, 4, 7, 13, 20, 28, 38], [1, 2, 3])
    """
    usual = {max(2, math.ceil(percent * epochs / 100)) for percent in _RUNG_PERCENTS}
    return sorted(rung for rung in usual | {grace} if rung < epochs)


class Forecast:
    """Of one search at one moment. Trials that diverged or failed play no part."""

    def __init__(self, search: SearchView, rungs: Sequence[int]) -> None:
        self._epochs, self._rungs = search.epochs, rungs
        sound = [t for t in search.trials if t.costs and t.state not in ("diverged", "failed")]
        self._bests = {trial: _bests_at(trial, rungs) for trial in sound}
        self._finals = {trial: trial.best for trial in sound if trial.state == "completed"}
        at_rungs = (cost for bests in self._bests.values() for cost in bests)
        self._pool = sorted([*at_rungs, *self._finals.values()])
        self._to_beat = min(self._finals.values(), default=-math.inf)
        self._outlooks: dict[int, tuple[float, float]] = {}

    def chance(self, trial: TrialView) -> float:
        """That it would end ahead of the best completed trial. It must have reached a rung."""
        if trial.best < self._to_beat:
            return 1
        step = len(self._bests[trial]) - 1
        if step not in self._outlooks:
            self._outlooks[step] = self._outlook(step)
        par, spread = self._outlooks[step]
        return student_4((par - self._score(self._bests[trial][step])) / spread)

    def keeps_up(self, trial: TrialView) -> bool:
        """Whether it was, at its last rung, as good as the leader had been there."""
        step = len(self._bests[trial]) - 1
        return self._bests[trial][step] <= self._leaders_cost(step)

    def _leaders_cost(self, step: int) -> float:
        """Until a trial has completed, the best at that rung stands in for the leader."""
        if self._finals:
            return self._cost_at(min(self._finals, key=self._finals.__getitem__), step)
        return min(bests[step] for bests in self._bests.values() if len(bests) > step)

    def _outlook(self, step: int) -> tuple[float, float]:
        """The score at that rung which gives an even chance, and the forecast's spread."""
        prior = _PRIOR_SPREAD * math.sqrt(1 - self._rungs[step] / self._epochs)
        if not self._finals:
            return self._score(self._leaders_cost(step)), prior * math.sqrt(2)
        gains = [
            self._score(self._cost_at(trial, step)) - self._score(final)
            for trial, final in self._finals.items()
        ]
        count, mean = len(gains), fmean(gains)
        squares = _PRIOR_TRIALS * prior**2 + sum((gain - mean) ** 2 for gain in gains)
        variance = squares / (_PRIOR_TRIALS + count - 1) * (1 + 1 / count)
        return self._score(self._to_beat) + mean, math.sqrt(variance)

    def _cost_at(self, completed: TrialView, step: int) -> float:
        """A trial that ended by itself before that rung stays at its final cost."""
        bests = self._bests[completed]
        return bests[step] if step < len(bests) else self._finals[completed]

    def _score(self, cost: float) -> float:
        rank = (bisect_left(self._pool, cost) + bisect_right(self._pool, cost)) / 2
        return _NORMAL.inv_cdf((rank + 0.5) / (len(self._pool) + 1))


def likely_winners(search: SearchView, count: int = 3) -> list[tuple[TrialView, float]]:
    """The stopped or paused trials most likely to have won, each with that chance; likeliest first.

    Any scheduler may have stopped them. One that has not reached the first rung is left out.
    """
    rungs = rungs_of(search.epochs, default_grace(search.epochs))
    forecast = Forecast(search, rungs)
    chances = [(trial, forecast.chance(trial)) for trial in halted(search, rungs)]
    return sorted(chances, key=lambda pair: -pair[1])[:count]


def halted(search: SearchView, rungs: Sequence[int]) -> list[TrialView]:
    """The stopped and paused trials that have reached a rung, and have epochs left."""
    reached = search.reached(rungs[0]) if rungs else []
    return [t for t in reached if t.state in ("stopped", "paused") and t.epoch < search.epochs]


def student_4(value: float) -> float:
    """The distribution function of Student's t with four degrees of freedom."""
    ratio = value / math.sqrt(4 + value**2)
    return 0.5 + ratio * (3 - ratio**2) / 4


def _bests_at(trial: TrialView, rungs: Sequence[int]) -> list[float]:
    """`trial.best_at` of each rung that it has reached, in one pass."""
    epochs, bests = list(trial.costs), list(accumulate(trial.costs.values(), min))
    return [bests[bisect_left(epochs, rung)] for rung in rungs if rung <= epochs[-1]]
