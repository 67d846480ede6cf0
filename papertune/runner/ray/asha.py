"""Ray's ASHA, holding the rungs of one group."""

from types import SimpleNamespace
from typing import Any

from ray.tune.schedulers import ASHAScheduler, TrialScheduler

from papertune.search.schedulers.stopping import Rungs, lenient_reduction
from papertune.spec.schedule import Schedule


class RayRungs(Rungs):
    def __init__(self, schedule: Schedule) -> None:
        self._scheduler = ASHAScheduler(
            time_attr="epoch",
            metric="cost",
            mode="min",
            max_t=schedule.epochs,
            grace_period=schedule.grace,
            reduction_factor=lenient_reduction(schedule),
        )

    def stops(self, trial_id: str, rung: int, cost: float) -> bool:
        # Ray keys its rungs by the trial's id, and Tune's own ids are new in every run.
        trial: Any = SimpleNamespace(trial_id=trial_id)
        controller: Any = None
        self._scheduler.on_trial_add(controller, trial)
        decision = self._scheduler.on_trial_result(controller, trial, {"epoch": rung, "cost": cost})
        return decision == TrialScheduler.STOP
