"""`--scheduler adaptive`: a trial stops once it is behind where the leader was at that epoch.

Two early rungs come before the grace period's end. They save the most, and would be the end of
every slow starter, so the rule guards against them in three ways:

- Of the trials that are in the bottom half at the first rung, every other one is spared until the
  grace period ends. If it has reached the top half by then, it goes on.
- The early rungs stop nothing while the leader is such a trial, or while their ranking has little
  to do with that at the end of the grace period.
- Meanwhile the sampler disregards the trials that they did stop.
"""

import math
import statistics
from bisect import bisect_left, bisect_right, insort
from collections.abc import Sequence
from dataclasses import dataclass

from papertune.search.costs import Costs, cost_at
from papertune.spec.schedule import Schedule
from papertune.spec.scheduler import Scheduler, SearchView, TrialView, Verdict

_TRIALS_TO_RANK = 8
"""Before there are so many, the bottom half means little."""

_TRIALS_TO_CORRELATE = 5
_LEAST_CORRELATION = 0.2


@dataclass
class _Standing:
    """A trial's best cost until each rung that it has reached, and its best of all."""

    at: dict[int, float]
    best: float = math.inf


class Adaptive(Scheduler):
    method = (
        "we stopped a trial whose best score so far was behind that of the leading trial at the "
        "same epoch, with exceptions that protect slow starters"
    )

    def __init__(self, schedule: Schedule) -> None:
        self._schedule = schedule

    @classmethod
    def schedule_of(cls, epochs: int, grace: int) -> Schedule:
        early = {max(2, math.ceil(share * epochs)) for share in (1 / 25, 1 / 12)}
        late = {grace, max(grace, math.ceil(epochs / 2))}
        rungs = sorted(r for r in late | {rung for rung in early if rung < grace} if r < epochs)
        return Schedule(epochs, "adaptive", grace, rungs, "adaptive stopping", cls.method)

    def decide(self, trial: TrialView, search: SearchView) -> Verdict:
        rungs = filter(trial.has_just_reached, self._schedule.rungs)
        return "stop" if any(self._stops(trial, search, rung) for rung in rungs) else "continue"

    def _stops(self, view: TrialView, search: SearchView, rung: int) -> bool:
        first, grace = self._schedule.rungs[0], self._schedule.grace
        standings = {each: self._standing(each) for each in search.reached(first)}
        trial, trials = standings[view], list(standings.values())
        rivals = [other for other in trials if other is not trial and rung in other.at]
        if not rivals:
            return False
        if rung < grace:
            others = [other for other in trials if other is not trial]
            if _is_spared(trial, trials, first) or _early_rungs_mislead(others, self._schedule):
                return False
        median = statistics.median(rival.at[rung] for rival in rivals)
        if rung == grace and view.best < median and _is_slow_starter(trial, trials, first):
            return False
        return view.best > _leader(rivals).at[rung]

    def _standing(self, trial: TrialView) -> _Standing:
        """One that went wrong can lead no more."""
        at = {rung: trial.best_at(rung) for rung in self._schedule.rungs if rung <= trial.epoch}
        return _Standing(at, math.inf if trial.state in ("failed", "diverged") else trial.best)


def _is_spared(trial: _Standing, trials: Sequence[_Standing], first_rung: int) -> bool:
    """Whether it is the first, third, ... to start in the bottom half of those before it."""
    earlier: list[float] = []
    slow_starts = 0
    for each in trials:
        cost, count = each.at[first_rung], len(earlier)
        middle = earlier[(count - 1) // 2 : count // 2 + 1]
        is_slow = count >= _TRIALS_TO_RANK and cost > statistics.fmean(middle)
        slow_starts += is_slow
        if each is trial:
            return is_slow and slow_starts % 2 == 1
        insort(earlier, cost)
    return False


@dataclass(frozen=True)
class Ended:
    """What a sampler knows of a trial that has ended.

    Attributes:
        costs: empty if it failed or diverged.
        final: its cost if it completed.
    """

    costs: Costs
    final: float | None


def expected_finals(runs: Sequence[Ended], schedule: Schedule | None) -> list[float | None]:
    """The cost that each trial had, or would have had, in the end. None where nothing is known.

    A stopped trial is credited with the median gain of the trials that went on from its rung.
    One that failed or diverged is worse than any other.
    """
    finals: list[float | None] = [math.inf if run.final is None else run.final for run in runs]
    if schedule is None:
        return finals
    standings = {at: _standing(run, schedule) for at, run in enumerate(runs) if run.costs}
    misleads = _early_rungs_mislead(list(standings.values()), schedule)
    ended = [trial for at, trial in standings.items() if runs[at].final is not None]
    for rung in reversed(schedule.rungs):
        gains = [trial.at[rung] - trial.best for trial in ended if rung in trial.at]
        gain = statistics.median(gains) if gains else 0
        for place, trial in standings.items():
            if runs[place].final is None and max(trial.at, default=0) == rung:
                trial.best -= gain
                ended.append(trial)
                finals[place] = None if misleads and rung < schedule.grace else trial.best
    return finals


def _standing(run: Ended, schedule: Schedule) -> _Standing:
    last = max(run.costs)
    at = {rung: cost_at(run.costs, rung) for rung in schedule.rungs if rung <= last}
    return _Standing(at, min(run.costs.values()))


def _early_rungs_mislead(trials: Sequence[_Standing], schedule: Schedule) -> bool:
    first, grace = min(schedule.rungs, default=schedule.grace), schedule.grace
    trials = [trial for trial in trials if first in trial.at]
    if first == grace or not any(grace in trial.at for trial in trials):
        return False
    if len(trials) >= _TRIALS_TO_RANK and _is_slow_starter(_leader(trials), trials, first):
        return True
    pairs = [(trial.at[first], trial.at[grace]) for trial in trials if grace in trial.at]
    return len(pairs) >= _TRIALS_TO_CORRELATE and _rank_correlation(pairs) < _LEAST_CORRELATION


def _is_slow_starter(trial: _Standing, trials: Sequence[_Standing], first_rung: int) -> bool:
    return trial.at[first_rung] > statistics.median(each.at[first_rung] for each in trials)


def _leader(trials: Sequence[_Standing]) -> _Standing:
    return min(trials, key=lambda trial: trial.best)


def _rank_correlation(pairs: Sequence[tuple[float, float]]) -> float:
    """Spearman's; 0 if one side is constant. scipy.stats would take a second to import."""

    def ranks(values: Sequence[float]) -> list[int]:
        ordered = sorted(values)
        return [bisect_left(ordered, value) + bisect_right(ordered, value) for value in values]

    try:
        return statistics.correlation(*map(ranks, zip(*pairs, strict=True)))
    except statistics.StatisticsError:
        return 0
