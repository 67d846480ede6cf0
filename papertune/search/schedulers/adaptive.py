"""`--scheduler adaptive`: a trial goes on while its chance of winning is worth its epochs.

forecast.py gives the chance. The bar for it falls as the search grows, since a new trial becomes
ever less likely to win. So a trial that was halted may be worth going back to later.
"""

import math
import zlib

from papertune.search.schedulers.forecast import Forecast, halted, rungs_of
from papertune.spec.schedule import Schedule
from papertune.spec.scheduler import Scheduler, SearchView, TrialView, Verdict

_BAR_AT_TEN_TRIALS = 0.2
_LEAST_BAR = 0.05
"""For a grid, and wherever nothing is left to start: there the epochs saved buy no other trial."""

_MARGIN_TO_GO_BACK = 2
_SPARE_ONE_IN = 6
_MOST_PAUSED = 20

_RULE = (
    "we forecast each trial's final score from what the completed trials had gained after the same "
    "epoch, and stopped it if it was behind the leader there and its chance of winning was below "
)
_IN_A_GRID = (
    f"{_RULE}{_LEAST_BAR:.0%} times the share of its epochs still to train; we went back to a "
    "stopped trial if later results raised its chance"
)
_IN_A_SAMPLE = (
    f"{_RULE}a bar times the share of its epochs still to train; the bar was "
    f"{_BAR_AT_TEN_TRIALS:.0%} at ten trials, fell with the square root of their number, and was "
    f"{_LEAST_BAR:.0%} once all had started; one trial in {_SPARE_ONE_IN} was exempt during a "
    "grace period, and we went back to a stopped trial once its chance cleared the bar"
)


class Adaptive(Scheduler):
    def __init__(self, schedule: Schedule) -> None:
        self._grace, self._is_grid = schedule.grace, schedule.is_grid
        self._rungs = rungs_of(schedule.epochs, schedule.grace)

    @classmethod
    def schedule_of(cls, epochs: int, grace: int, *, is_grid: bool = False) -> Schedule:
        rungs = [rung for rung in rungs_of(epochs, grace) if rung >= grace or not is_grid]
        method = _IN_A_GRID if is_grid else _IN_A_SAMPLE
        return Schedule(epochs, "adaptive", grace, rungs, "adaptive stopping", method, is_grid)

    def decide(self, trial: TrialView, search: SearchView) -> Verdict:
        if not any(map(trial.has_just_reached, self._rungs)) or self._is_spared(trial):
            return "continue"
        forecast = Forecast(search, self._rungs)
        chance = forecast.chance(trial)
        if forecast.keeps_up(trial) or chance >= self._bar(search) * _share_left(trial, search):
            return "continue"
        return "pause" if chance >= _LEAST_BAR / 2 and _may_pause(search) else "stop"

    def resume(self, search: SearchView) -> TrialView | None:
        forecast = Forecast(search, self._rungs)
        worth = {
            trial: forecast.chance(trial)
            / (_share_left(trial, search) if trial.has_checkpoint else 1)
            for trial in halted(search, self._rungs)
        }
        margin = 1 if self._is_closing(search) else _MARGIN_TO_GO_BACK
        best = max(worth, key=worth.__getitem__, default=None)
        return best if best and worth[best] > margin * self._bar(search) else None

    def _is_spared(self, trial: TrialView) -> bool:
        """If every bad start were stopped, nothing could show that slow starters end best."""
        is_drawn = zlib.crc32(trial.trial_id.encode()) % _SPARE_ONE_IN == 0
        return trial.epoch < self._grace and (self._is_grid or is_drawn)

    def _is_closing(self, search: SearchView) -> bool:
        return self._is_grid or not search.waiting

    def _bar(self, search: SearchView) -> float:
        """The least chance that is worth a whole training."""
        if self._is_closing(search):
            return _LEAST_BAR
        return max(_LEAST_BAR, _BAR_AT_TEN_TRIALS * math.sqrt(10 / max(1, len(search.trials))))


def _share_left(trial: TrialView, search: SearchView) -> float:
    return 1 - trial.epoch / search.epochs


def _may_pause(search: SearchView) -> bool:
    """Checkpoints take room; and if the objective leaves none, a pause is no better than a stop."""
    paused = [trial for trial in search.trials if trial.state == "paused"]
    return len(paused) < _MOST_PAUSED and all(trial.has_checkpoint for trial in paused)
