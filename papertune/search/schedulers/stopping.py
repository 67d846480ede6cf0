"""Early stopping: which trials are compared, when, and on what.

ASHA is that of Li et al., "A System for Massively Parallel Hyperparameter Tuning" (2020), in the
form that stops trials. On Ray, Ray's own scheduler holds its rungs. `PlainRungs` makes the same
decisions without it, for the in-process backend and for the report's replay. The other rule is in
adaptive.py.
"""

import math
from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Protocol

from papertune.search.costs import Costs, cost_at, costs_of
from papertune.search.group import Group
from papertune.search.schedulers.adaptive import AdaptiveRungs
from papertune.search.schedulers.builtin import REDUCTION
from papertune.spec.schedule import Schedule
from papertune.spec.spaces.params import matches
from papertune.store.records import Record


class Rungs(Protocol):
    """The costs that the trials of one group have had at each rung."""

    def stops(self, trial_id: str, rung: int, cost: float) -> bool:
        """Add the cost, and say whether the trial stops. ASHA keeps the best third."""

    def note_end(self, trial_id: str, cost: float) -> None:
        """Take the best cost of a trial that has ended. ASHA has no use for it."""
        return


class PlainRungs(Rungs):
    def __init__(self, schedule: Schedule) -> None:
        self._share = 1 / lenient_reduction(schedule)
        self._costs: dict[int, list[float]] = defaultdict(list)

    def stops(self, trial_id: str, rung: int, cost: float) -> bool:
        earlier = self._costs[rung]
        is_behind = bool(earlier) and cost > _quantile(earlier, self._share)
        insort(earlier, cost)
        return is_behind


class EarlyStopping:
    """Decides on search trials, within their groups, by their best score so far.

    Args:
        known: the trials of earlier commands, which fill the rungs first.
        asha_rungs: the backend's.
        interrupted: the ids of those that will go on. A crash may have come before their stop.
    """

    def __init__(
        self,
        schedule: Schedule,
        groups: Iterable[Group],
        known: Iterable[Record],
        asha_rungs: Callable[[Schedule], Rungs],
        interrupted: Collection[str] = (),
    ) -> None:
        make_rungs = AdaptiveRungs if schedule.scheduler == "adaptive" else asha_rungs
        self._schedule = schedule
        self._groups = [(group, make_rungs(schedule)) for group in groups]
        self._compared: set[tuple[str, int]] = set()
        self._due_to_stop: dict[str, float] = {}
        for record in known:
            if record.seed == 0:  # a search that stops trials has no other
                if any(self._decisions(record)) and record.trial_id in interrupted:
                    self._due_to_stop[record.trial_id] = record.curve[-1]["epoch"]
                self.note_end(record)

    def stops(self, record: Record) -> bool:
        """Whether the trial should end after the last epoch of its curve."""
        last = record.curve[-1]["epoch"]
        if last >= self._due_to_stop.get(record.trial_id, math.inf):
            return True
        rungs = (rung for rung in self._schedule.rungs if rung <= last < self._schedule.epochs)
        has_new_rung = any((record.trial_id, rung) not in self._compared for rung in rungs)
        return has_new_rung and any(self._decisions(record))

    def note_end(self, record: Record) -> None:
        """Take the last record of a trial. One that went wrong can lead no more."""
        self._decisions(record)  # its curve may have come all at once
        group, rungs = self._rungs_of(record)
        costs = costs_of(record, group.metric).values()
        went_wrong = record.status in ("failed", "diverged")
        rungs.note_end(record.trial_id, math.inf if went_wrong else min(costs, default=math.inf))

    def _rungs_of(self, record: Record) -> tuple[Group, Rungs]:
        return next(pair for pair in self._groups if matches(record.params, pair[0].params))

    def _decisions(self, record: Record) -> list[bool]:
        """One for each rung that the trial has newly reached."""
        group, rungs = self._rungs_of(record)
        costs = costs_of(record, group.metric)
        decisions = []
        for rung, _ in _arrivals(costs, self._schedule):
            if (record.trial_id, rung) in self._compared:
                continue
            self._compared.add((record.trial_id, rung))
            decisions.append(rungs.stops(record.trial_id, rung, cost_at(costs, rung)))
        return decisions


def lenient_reduction(schedule: Schedule) -> float:
    """A hair less than the schedule's, so that rounding never stops a tie with the cutoff."""
    return REDUCTION - 1e-9


def _arrivals(costs: Costs, schedule: Schedule) -> list[tuple[int, float]]:
    """Each rung that the trial has reached before its last epoch, and the epoch that did so."""
    arrivals = []
    for rung in schedule.rungs:
        epoch = min((epoch for epoch in costs if epoch >= rung), default=schedule.epochs)
        if epoch < schedule.epochs:
            arrivals.append((rung, epoch))
    return arrivals


def _quantile(ordered: Sequence[float], share: float) -> float:
    """Interpolated between neighbours, as numpy's is."""
    below, part = divmod(share * (len(ordered) - 1), 1)
    low = ordered[int(below)]
    high = ordered[min(int(below) + 1, len(ordered) - 1)]
    return low + part * (high - low)
