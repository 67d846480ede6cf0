"""What a job measures, and the statistics of a measure over seeds."""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Literal

from papertune.spec.errors import InputError
from papertune.spec.spaces.params import Params, Where, matches, show_all
from papertune.spec.spaces.space import RESERVED_NAMES


@dataclass(frozen=True)
class Metric:
    """A number that the objective gives. A search selects on the job's first that applies.

    Attributes:
        name: its key among the objective's metrics.
        goal: whether less or more is better.
        label: its heading in tables; by default the name, with spaces.
        percent: it is a fraction, which tables print in percent, unless a value is beyond 1.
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
        shown = self.fitted_to([value])
        return format_number(value * shown.scale, shown.percent)

    def fitted_to(self, values: Iterable[float]) -> "Metric":
        """No longer in percent if a value shows that it is no fraction, as a loss of 1.3 does."""
        if self.percent and any(abs(value) > 1 + 1e-6 for value in values):
            return replace(self, percent=False)
        return self


def format_number(number: float, percent: bool, sign: str = "") -> str:
    """Two decimals of a percentage; otherwise four digits, or all those before the point.

    >>> [format_number(number, percent=False) for number in (1.29534, 9235.2, 10135.2)]
    ['1.295', '9235', '10135']
    """
    if percent:
        return f"{number:{sign}z.2f}"
    return f"{number:{sign}.0f}" if 1000 <= abs(number) < 1e9 else f"{number:{sign}z.4g}"


def format_together(numbers: Sequence[float], percent: bool, sign: str = "") -> list[str]:
    """A mean and its SD, or an interval's ends, with the same decimals.

    The largest keeps four digits, and the smallest at least one. Beside a zero, or a number too
    small or large for that, each is written alone.

    >>> format_together([88.0, 1.8276], percent=False)
    ['88.00', '1.83']
    >>> format_together([1.29534, 0.00012], percent=False)
    ['1.2953', '0.0001']
    >>> format_together([2.5e-7, 1e-8], percent=False)
    ['2.5e-07', '1e-08']
    """
    if percent or len(numbers) < 2 or not all(1e-6 <= abs(number) < 1e9 for number in numbers):
        return [format_number(number, percent, sign) for number in numbers]
    powers = [math.floor(math.log10(abs(number))) for number in numbers]
    decimals = max(3 - max(powers), -min(powers), 0)
    return [f"{number:{sign}.{decimals}f}" for number in numbers]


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
