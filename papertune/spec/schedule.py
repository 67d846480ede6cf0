"""The budget of a job that trains in epochs."""

import math
from dataclasses import dataclass
from typing import Literal

Scheduler = Literal["asha", "none"]

REDUCTION = 3
GRACE_SHARE = 0.25
"""Of the epochs, by default. docs/results/meter.md gives the evidence."""


@dataclass(frozen=True)
class Schedule:
    """How long trials train.

    Attributes:
        epochs: the most that a trial may take.
        grace: the epochs that every trial gets.
        reduction: each rung lies this many times later than the last, and keeps one trial in
            this many.
    """

    epochs: int
    scheduler: Scheduler
    grace: int
    reduction: int = REDUCTION

    @property
    def rungs(self) -> list[int]:
        """The epochs after which ASHA compares trials."""
        rungs = [self.grace]
        while rungs[-1] < self.epochs:
            rungs.append(rungs[-1] * self.reduction)
        return rungs[:-1]

    @property
    def stops_early(self) -> bool:
        return self.scheduler == "asha"


def default_grace(epochs: int) -> int:
    return math.ceil(epochs * GRACE_SHARE)
