"""The budget of a job that trains in epochs."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

Scheduler = Literal["adaptive", "asha", "none"]

REDUCTION = 3
GRACE_SHARE = 0.25
"""Of the epochs, by default. docs/results/meter.md gives the evidence."""

_EARLY_SHARES = (1 / 25, 1 / 12)
_EARLIEST_RUNG = 2
"""After one epoch, the ranking is often one of initial weights and warm-ups."""


@dataclass(frozen=True)
class Schedule:
    """How long trials train.

    Attributes:
        epochs: the most that a trial may take.
        grace: the epochs that every trial gets under ASHA. The adaptive rule stops trials sooner
            for as long as that proves safe.
        reduction: each of ASHA's rungs lies this many times later than the last, and keeps one
            trial in this many.
    """

    epochs: int
    scheduler: Scheduler
    grace: int
    reduction: int = REDUCTION

    @cached_property
    def rungs(self) -> list[int]:
        """The epochs after which trials are compared.

        >>> Schedule(50, "asha", 13).rungs, Schedule(50, "adaptive", 13).rungs
        ([13, 39], [2, 5, 13, 25])
        """
        if self.scheduler == "adaptive":
            early = {max(_EARLIEST_RUNG, math.ceil(share * self.epochs)) for share in _EARLY_SHARES}
            late = {self.grace, max(self.grace, math.ceil(self.epochs / 2))}
            rungs = late | {rung for rung in early if rung < self.grace}
            return sorted(rung for rung in rungs if rung < self.epochs)
        rising = [self.grace]
        while rising[-1] < self.epochs:
            rising.append(rising[-1] * self.reduction)
        return rising[:-1]

    @property
    def stops_early(self) -> bool:
        return self.scheduler != "none"

    @property
    def rule(self) -> str:
        """What stops trials, as the subject of a sentence."""
        return "adaptive stopping" if self.scheduler == "adaptive" else "ASHA"


def default_grace(epochs: int) -> int:
    return math.ceil(epochs * GRACE_SHARE)
