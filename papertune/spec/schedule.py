"""The budget of a job that trains in epochs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

SchedulerName = Literal["adaptive", "asha", "none"]

GRACE_SHARE = 0.25
"""Of the epochs, by default. docs/results/meter.md gives the evidence."""


@dataclass(frozen=True)
class Schedule:
    """How long trials train, and the scheduler's account of itself, which reports quote.

    Attributes:
        epochs: the most that a trial may take.
        scheduler: a built-in one's name, or the class of the job's own.
        grace: the epochs that every trial gets under ASHA, or in a grid. In other searches the
            adaptive rule gives them to one trial in six.
        rungs: the epochs after which trials are compared, if the scheduler has such.
        rule: what stops trials, as the subject of a sentence.
        method: what it did, as a clause for the appendix. It may follow "After epochs 2 and 5,".
        is_grid: the adaptive rule takes more care, since every cell goes into a table.
    """

    epochs: int
    scheduler: str
    grace: int
    rungs: Sequence[int] = ()
    rule: str = ""
    method: str = ""
    is_grid: bool = False

    @property
    def stops_early(self) -> bool:
        return self.scheduler != "none"


def default_grace(epochs: int) -> int:
    return math.ceil(epochs * GRACE_SHARE)
