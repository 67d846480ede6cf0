"""The rule that says which trials of a search go on, and what it is shown."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from papertune.spec.spaces.space import Space

Verdict = Literal["continue", "pause", "stop"]
State = Literal["running", "paused", "stopped", "completed", "diverged", "failed"]


def best_until(costs: Mapping[float, float], epoch: float) -> float:
    """The lowest of a curve's costs, until its first report at or after this epoch."""
    best = math.inf
    for reported, cost in costs.items():
        best = min(best, cost)
        if reported >= epoch:
            break
    return best


@dataclass(kw_only=True, eq=False)
class TrialView:
    """A trial that has started. A scheduler must not change it.

    Attributes:
        params: as the objective gets them.
        costs: the selecting metric by epoch, in order. It is negated if its goal is "max", so
            lower is always better. A program that evaluates within an epoch has fractions here.
        has_checkpoint: it is paused, and has left one. Any other would start again if resumed.

    Example:
        >>> trial = TrialView(trial_id="3f", params={}, costs={1: 0.9, 2: 0.5, 3: 0.6})
        >>> trial.epoch, trial.best, trial.best_at(1)
        (3, 0.5, 0.9)
    """

    trial_id: str
    params: Mapping[str, Any]
    costs: dict[float, float] = field(default_factory=dict)
    state: State = "running"
    has_checkpoint: bool = False

    @property
    def epoch(self) -> float:
        """The last that it has reported; 0 before the first."""
        return next(reversed(self.costs), 0)

    @property
    def best(self) -> float:
        """Its lowest cost so far."""
        return min(self.costs.values(), default=math.inf)

    def best_at(self, epoch: float) -> float:
        """Its lowest cost until its first report at or after this epoch."""
        return best_until(self.costs, epoch)

    def has_just_reached(self, epoch: float) -> bool:
        """Whether its last report is the first at or after this epoch."""
        latest = reversed(self.costs)
        return next(latest, 0) >= epoch > next(latest, 0)


@dataclass(kw_only=True, eq=False)
class SearchView:
    """One group's search. A scheduler must not change it.

    Attributes:
        trials: all that have started, in the order in which the search lists them.
        epochs: those of a trial that is not stopped.
        waiting: how many configurations are known to be still to start.

    Example:
        >>> trials = [TrialView(trial_id="3f", params={}, costs={1: 0.9})]
        >>> len(SearchView(trials=trials, space=Space({"x": [1, 2]}), epochs=9).reached(2))
        0
    """

    trials: Sequence[TrialView]
    space: Space
    epochs: int
    waiting: int = 0

    def reached(self, epoch: float) -> list[TrialView]:
        """The trials that have trained so far, whatever became of them."""
        return [trial for trial in self.trials if trial.epoch >= epoch]


class Scheduler(ABC):
    """Decides which trials of a search go on. Give one to `Job(scheduler=...)`.

    Answer from the arguments alone, and keep no state: one object serves all groups, and a run
    that continues after a crash starts with a new one.

    Attributes:
        method: what it does, as a clause for the paper's appendix.

    Example:
        >>> class StopAboveOne(Scheduler):
        ...     def decide(self, trial, search):
        ...         return "stop" if trial.best > 1 else "continue"
    """

    method: str = ""

    @abstractmethod
    def decide(self, trial: TrialView, search: SearchView) -> Verdict:
        """Called after each epoch of a trial but its last, unless it is repeating that epoch.

        Both "pause" and "stop" end the objective and free its resources. A paused trial keeps
        its checkpoint; it counts as stopped if the search ends before it is resumed.
        """

    def resume(self, search: SearchView) -> TrialView | None:
        """A paused or stopped trial for a worker that is free; None to start a new one."""
        return None
