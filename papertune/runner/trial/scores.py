"""Reading the metrics that an objective gives. Only the selecting one can decide its fate."""

import json
import math
import operator
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from papertune.spec.errors import DivergedError
from papertune.spec.json_values import json_value, plain_text
from papertune.spec.metrics import Metric

_LONGEST_EXTRA = 2000  # characters of JSON


class BadMetricsError(ValueError):
    """The objective's metrics cannot be used. The message says all, so needs no traceback."""


@dataclass(frozen=True)
class Scores:
    """One dict of metrics, sorted by what a record can do with each.

    Attributes:
        numbers: the finite ones.
        extras: the rest, as JSON.
        bulky: extras too long for a record, which are kept as attachments.
    """

    numbers: dict[str, float] = field(default_factory=dict)
    extras: dict[str, Any] = field(default_factory=dict)
    bulky: dict[str, Any] = field(default_factory=dict)


def read_scores(metrics: Any, selecting: Metric) -> Scores:
    """Raises DivergedError if the selecting metric is NaN or infinite."""
    _check_selecting(metrics, selecting.name)
    scores = Scores()
    for key, value in metrics.items():
        name, number = plain_text(str(key)), _as_number(value)
        if number is not None and math.isfinite(number):
            scores.numbers[name] = number
            continue
        plain = _as_json(value if number is None else number)
        if len(json.dumps(plain)) > _LONGEST_EXTRA:
            scores.bulky[name], plain = plain, "(in artifacts/)"
        scores.extras[name] = plain
    return scores


class Curve:
    """The scores that one attempt at a trial has reported, by epoch.

    Args:
        inherited: the points of the attempt whose checkpoint this one may go on from.
    """

    def __init__(self, selecting: Metric, inherited: list[dict[str, float]]) -> None:
        self._selecting = selecting
        self._scores = {int(point["epoch"]): Scores(dict(point)) for point in inherited}
        self._has_reported = False

    @property
    def points(self) -> list[dict[str, float]]:
        return [{**self._scores[epoch].numbers, "epoch": epoch} for epoch in sorted(self._scores)]

    @property
    def last_epoch(self) -> int:
        return max(self._scores, default=0)

    def add(self, epoch: Any, metrics: Any) -> bool:
        """Whether the epoch is a new one. The first report shows where this attempt began."""
        number = _epoch_number(epoch)
        if not self._has_reported:
            self._scores = {at: scores for at, scores in self._scores.items() if at < number}
            self._has_reported = True
        is_new = number > self.last_epoch
        self._scores[number] = read_scores(metrics, self._selecting)
        return is_new

    def best(self) -> tuple[int, Scores]:
        """The best epoch, the first of equals, and its scores."""
        if not self._scores:
            raise BadMetricsError(
                f"the objective gave no metric {self._selecting.name!r}; it gave none. "
                "Return a dict of metrics, or pass one to trial.report after each epoch"
            )

        def cost(epoch: int) -> float:
            return self._selecting.cost(self._scores[epoch].numbers[self._selecting.name])

        epoch = min(sorted(self._scores), key=cost)
        scores = self._scores[epoch]
        numbers = {name: value for name, value in scores.numbers.items() if name != "epoch"}
        return epoch, Scores(numbers, scores.extras, scores.bulky)


def _check_selecting(metrics: Any, name: str) -> None:
    if not isinstance(metrics, Mapping):
        raise BadMetricsError(
            f"an objective gives a dict of metrics, such as {{{name!r}: 0.5}}, not {metrics!r:.200}"
        )
    if name not in metrics:
        given = ", ".join(map(str, metrics)) or "none"
        raise BadMetricsError(f"the objective gave no metric {name!r}; it gave {given}")
    number = _as_number(metrics[name])
    if number is None:
        raise BadMetricsError(f"the metric {name!r} must be a number, not {metrics[name]!r:.200}")
    if not math.isfinite(number):
        raise DivergedError(f"{name} is {number}")


def _epoch_number(epoch: Any) -> int:
    try:
        number = operator.index(epoch)
    except TypeError:
        raise TypeError(f"report takes a whole epoch and then a dict, not {epoch!r:.200}") from None
    if number < 1:
        raise ValueError(f"epochs are counted from 1, but the objective reported epoch {number}")
    return number


def _as_number(value: Any) -> float | None:
    try:
        return float(value)
    except Exception:  # arrays and tensors each refuse in their own way
        return None


def _as_json(value: Any) -> Any:
    try:
        return json_value(value, otherwise=repr)
    except Exception:  # it holds itself, or its repr fails
        return f"(a {type(value).__name__})"
