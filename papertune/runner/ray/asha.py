"""Ray's ASHA, with rungs of its own for each group, restored from the records."""

from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any

from ray.tune.schedulers import ASHAScheduler, TrialScheduler

from papertune.search.plan import Group
from papertune.spec.params import matches
from papertune.spec.schedule import Schedule
from papertune.spec.seeds import FIRST_FRESH_SEED
from papertune.store.records import Record


class GroupedAsha:
    """Decides on search trials alone, by their best score so far."""

    def __init__(
        self, schedule: Schedule, groups: Iterable[Group], known: Iterable[Record]
    ) -> None:
        self._epochs = schedule.epochs
        self._schedulers = [(group, _scheduler(schedule)) for group in groups]
        for record in known:
            for length in range(1, len(record.curve) + 1):
                self._decide(record, record.curve[:length])

    def stops(self, record: Record) -> bool:
        """Whether the trial should end after the last epoch of its curve."""
        return self._decide(record, record.curve)

    def _decide(self, record: Record, curve: list[dict[str, float]]) -> bool:
        if record.seed >= FIRST_FRESH_SEED or curve[-1]["epoch"] >= self._epochs:
            return False
        group, scheduler = next(
            pair for pair in self._schedulers if matches(record.params, pair[0].params)
        )
        # Ray keys its rungs by the trial's id, and Tune's own ids are new in every run.
        trial: Any = SimpleNamespace(trial_id=record.trial_id)
        controller: Any = None
        cost = min(group.metric.cost(point[group.metric.name]) for point in curve)
        result: Mapping[str, float] = {"epoch": curve[-1]["epoch"], "cost": cost}
        scheduler.on_trial_add(controller, trial)
        return scheduler.on_trial_result(controller, trial, dict(result)) == TrialScheduler.STOP


def _scheduler(schedule: Schedule) -> ASHAScheduler:
    return ASHAScheduler(
        time_attr="epoch",
        metric="cost",
        mode="min",
        max_t=schedule.epochs,
        grace_period=schedule.grace,
        reduction_factor=schedule.reduction,
    )
