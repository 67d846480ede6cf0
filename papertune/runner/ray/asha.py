"""ASHA, with Ray's own scheduler holding each group's rungs."""

from collections import defaultdict
from types import SimpleNamespace
from typing import Any

from ray.tune.schedulers import ASHAScheduler, TrialScheduler

from papertune.search.schedulers.asha import LENIENT_REDUCTION, Asha
from papertune.spec.schedule import Schedule
from papertune.spec.scheduler import SearchView, TrialView


class RayAsha(Asha):
    """Ray is told of earlier trials when they are first needed, so nothing has to be restored."""

    def __init__(self, schedule: Schedule) -> None:
        super().__init__(schedule)
        self._rungs: dict[tuple[SearchView, int], ASHAScheduler] = {}
        self._told: dict[int, set[str]] = defaultdict(set)

    def is_behind(self, trial: TrialView, search: SearchView, rung: int) -> bool:
        for other in search.reached(rung):
            if other is not trial and other.trial_id not in self._told[rung]:
                self._tell(other, search, rung)
        return self._tell(trial, search, rung) == TrialScheduler.STOP

    def _tell(self, trial: TrialView, search: SearchView, rung: int) -> str:
        if (search, rung) not in self._rungs:
            self._rungs[search, rung] = ASHAScheduler(
                time_attr="epoch",
                metric="cost",
                mode="min",
                max_t=rung + 1,
                grace_period=rung,
                reduction_factor=LENIENT_REDUCTION,
            )
        scheduler = self._rungs[search, rung]
        self._told[rung].add(trial.trial_id)
        # Ray keys its rungs by the trial's id, and Tune's own ids are new in every run.
        known: Any = SimpleNamespace(trial_id=trial.trial_id)
        controller: Any = None
        scheduler.on_trial_add(controller, known)
        result = {"epoch": rung, "cost": trial.best_at(rung)}
        return scheduler.on_trial_result(controller, known, result)
