"""What a job measures, and the statistics of a measure over seeds."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

from papertune.spec.errors import InputError
from papertune.spec.params import Params, Where, matches, show_all
from papertune.spec.space import RESERVED_NAMES


@dataclass(frozen=True)
class Metric:
    """A number that the objective gives. A search selects on the job's first that applies.

    Attributes:
        name: its key among the objective's metrics.
        goal: whether less or more is better.
        label: its heading in tables; by default the name, with spaces.
        percent: it is a fraction, which tables print in percent.
        when: it applies only to groups that meet this condition.
        flags: the objective does not give it. It is the share of examples that every seed marks
            with 1 in the list that the trials attach under this name.

    Example:
        >>> Metric("val_accuracy", "max").show(0.9312)
        '93.12'
    """

    name: str
    goal: Literal["min", "max"]
    _: KW_ONLY
    label: str = ""
    percent: bool = True
    when: Where = field(default_factory=dict)
    flags: str = ""

    def __post_init__(self) -> None:
        if self.goal not in ("min", "max"):
            raise InputError(f"the goal of {self.name} is {self.goal!r}; it must be 'min' or 'max'")
        if self.name in RESERVED_NAMES:
            raise InputError(f"a metric cannot be called {self.name!r}")

    @property
    def heading(self) -> str:
        return self.label or self.name.replace("_", " ")

    @property
    def scale(self) -> int:
        """What tables and figures multiply it by."""
        return 100 if self.percent else 1

    def cost(self, value: float) -> float:
        """Lower for a better value."""
        return value if self.goal == "min" else -value

    def show(self, value: float) -> str:
        """The value as a table prints it."""
        return format_number(value * self.scale, self.percent)


def format_number(number: float, percent: bool, sign: str = "") -> str:
    return f"{number:{sign}z.2f}" if percent else f"{number:{sign}z.4g}"


def selecting_metric(metrics: Sequence[Metric], params: Params) -> Metric:
    for metric in metrics:
        if not metric.flags and matches(params, metric.when):
            return metric
    raise InputError(f"none of the job's metrics applies to {show_all(params) or 'its trials'}")


@dataclass(frozen=True)
class Stat:
    """The mean of n seeds, with the sample standard deviation where there are several."""

    mean: float
    sd: float | None
    n: int

    @classmethod
    def of(cls, values: Sequence[float]) -> "Stat":
        sd = statistics.stdev(values) if len(values) > 1 else None
        return cls(statistics.fmean(values), sd, len(values))


def within_noise(one: Stat, other: Stat, noise: float | None = None) -> bool:
    """Whether the means differ by at most two standard errors of their difference.

    `noise` stands in for the deviation of a side with one seed. With no estimate at all, only
    equal means count. The rule marks what is close; it is no test of significance.
    """
    variance = sum(
        ((noise or 0) if stat.sd is None else stat.sd) ** 2 / stat.n for stat in (one, other)
    )
    return abs(one.mean - other.mean) <= 2 * math.sqrt(variance) + 1e-12
