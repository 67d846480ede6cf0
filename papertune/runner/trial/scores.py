"""Reading the metrics that an objective gives. Only the selecting one can decide its fate."""

import json
import math
import operator
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from papertune.spec.errors import DivergedError, TrialError
from papertune.spec.json_values import json_value, plain_text
from papertune.spec.metrics import Metric
from papertune.spec.reading import Point, whole_if_it_is
from papertune.store.records import REFUSED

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
        has_fractions: it may report within an epoch, as a program does.
    """

    def __init__(self, selecting: Metric, inherited: list[Point], *, has_fractions: bool) -> None:
        self._selecting, self._has_fractions = selecting, has_fractions
        self._scores = {whole_if_it_is(point["epoch"]): Scores(dict(point)) for point in inherited}
        self._best: float | None = None
        self._has_reported = False
        self._has_gone_back = False
        self._second_scores: list[str] = []

    @property
    def points(self) -> list[Point]:
        return [self._point(epoch) for epoch in self._scores]

    @property
    def last_point(self) -> Point:
        return self._point(self.last_epoch)

    @property
    def last_epoch(self) -> float:
        return next(reversed(self._scores), 0)

    def add(self, epoch: Any, metrics: Any) -> bool:
        """Whether the epoch is a new one. The first report shows where this attempt began."""
        number = epoch if self._has_fractions else _epoch_number(epoch)
        if not self._has_reported:
            self._scores = {at: scores for at, scores in self._scores.items() if at < number}
            self._has_reported = True
        scores = read_scores(metrics, self._selecting)
        if number <= self.last_epoch:
            self._repeat(number, scores)
            return False
        self._scores[number] = scores
        if self._best is not None:
            self._best = min(self._best, number, key=self._cost)
        return True

    def best(self) -> tuple[float, Scores]:
        """The best epoch, the first of equals, and its scores."""
        if not self._scores:
            raise BadMetricsError(
                f"the objective gave no metric {self._selecting.name!r}; it gave none. "
                "Return a dict of metrics, or pass one to trial.report after each epoch"
            )
        if self._best is None:
            self._best = min(self._scores, key=self._cost)
        scores = self._scores[self._best]
        numbers = {name: value for name, value in scores.numbers.items() if name != "epoch"}
        return self._best, Scores(numbers, scores.extras, scores.bulky)

    def check_one_reading(self) -> None:
        """Refuse a curve that was gone over again, so that no fold can win.

        One such report is let pass: that is a model scored again after its training.
        """
        if len(self._second_scores) > 1:
            raise TrialError(
                f"the objective reported {self._second_scores[0]}, as it would for several folds "
                "or runs, so no one of its curves is its result. Return their mean from the "
                "objective, report the mean once for each epoch, or train one fold a trial with "
                "--folds",
                fault=REFUSED,
            )

    def _repeat(self, epoch: float, scores: Scores) -> None:
        """The last epoch's scores may be replaced. A second pass over the epochs replaces none."""
        name, before = self._selecting.name, self._scores.get(epoch)
        differs = not before or before.numbers[name] != scores.numbers[name]
        self._has_gone_back |= epoch < self.last_epoch
        if (differs or self._has_gone_back) and len(self._second_scores) < 2:
            self._second_scores.append(f"epoch {epoch} again after epoch {self.last_epoch}")
        if differs and self._has_gone_back:
            return
        if differs and epoch == self._best:
            self._best = None
        self._scores[epoch] = scores
        if self._best is not None:
            self._best = min(sorted([self._best, epoch]), key=self._cost)

    def _point(self, epoch: float) -> Point:
        return {**self._scores[epoch].numbers, "epoch": epoch}

    def _cost(self, epoch: float) -> float:
        return self._selecting.cost(self._scores[epoch].numbers[self._selecting.name])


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
