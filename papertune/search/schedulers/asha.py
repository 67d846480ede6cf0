"""ASHA, in the form that stops trials.

Li et al., "A System for Massively Parallel Hyperparameter Tuning" (2020). On Ray, Ray's own
scheduler holds the rungs: see runner/ray/asha.py. This class decides the same without it.
"""

import numpy as np

from papertune.spec.schedule import Schedule
from papertune.spec.scheduler import Scheduler, SearchView, TrialView, Verdict

REDUCTION = 3
LENIENT_REDUCTION = REDUCTION - 1e-9
"""So that rounding never stops a tie with the cutoff."""


class Asha(Scheduler):
    """At each rung, a trial goes on only if it is in the best third of those that came before."""

    method = (
        "ASHA (Li et al., 2020) stopped a trial whose best score so far was outside the best "
        f"1/{REDUCTION} of those that had reached that epoch before it"
    )

    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule

    @classmethod
    def schedule_of(cls, epochs: int, grace: int) -> Schedule:
        rungs = [grace]
        while rungs[-1] < epochs:
            rungs.append(rungs[-1] * REDUCTION)
        return Schedule(epochs, "asha", grace, rungs[:-1], "ASHA", cls.method)

    def decide(self, trial: TrialView, search: SearchView) -> Verdict:
        rungs = filter(trial.has_just_reached, self.schedule.rungs)
        return "stop" if any(self.is_behind(trial, search, rung) for rung in rungs) else "continue"

    def is_behind(self, trial: TrialView, search: SearchView, rung: int) -> bool:
        earlier = [other.best_at(rung) for other in search.reached(rung) if other is not trial]
        return bool(earlier and trial.best > np.quantile(earlier, 1 / LENIENT_REDUCTION))
