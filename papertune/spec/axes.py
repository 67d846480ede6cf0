"""The axes of a search space: typed parameters, each with its values and its legal range."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from papertune.spec.errors import InputError, unknown
from papertune.spec.params import Value, Where, show


class _Listed:
    """Values may come as a range or a numpy array, and are kept as plain Python ones."""

    values: Any

    def __post_init__(self) -> None:
        if isinstance(self.values, Iterable) and not isinstance(self.values, str):
            plain = tuple(
                value.item() if hasattr(value, "item") else value for value in self.values
            )
            object.__setattr__(self, "values", plain)


@dataclass(frozen=True)
class _Numeric(_Listed):
    _: KW_ONLY
    low: float | None = None
    high: float | None = None
    log: bool = False
    continuous: bool = False
    when: Where = field(default_factory=dict)

    def _check_range(self, name: str, value: float) -> None:
        limits = [
            (value > 0 or not self.log, "above 0" if self.log and not self.low else ""),
            (self.low is None or value >= self.low, _limit("at least", self.low)),
            (self.high is None or value <= self.high, _limit("at most", self.high)),
        ]
        if not all(holds for holds, _ in limits):
            legal = " and ".join(text for _, text in limits if text)
            raise InputError(f"{name}={show(value)} is out of range: it must be {legal}")


@dataclass(frozen=True)
class Real(_Numeric):
    """A real parameter.

    Attributes:
        values: the grid. One value fixes the parameter; with more, a fine grid may add others.
        low: the least legal value, if there is one.
        high: the greatest legal value, if there is one.
        log: refine, draw and plot on a logarithmic scale. Values must then be positive.
        continuous: Optuna draws from anywhere between the least and the greatest of the values,
            rather than choosing among them.
        when: the parameter exists only where earlier ones meet this condition.
    """

    values: Sequence[float]
    kind: Literal["real"] = field(default="real", kw_only=True, repr=False)

    def parse(self, name: str, text: str) -> float:
        """The value that `text` spells, if it is legal."""
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise InputError(f"{name}={text!r} is not a number")
        self._check_range(name, value)
        return value


@dataclass(frozen=True)
class Integer(_Numeric):
    """A whole-number parameter, with the attributes of `Real`.

    Attributes:
        words: legal values that are not numbers, such as "loo" for a number of folds.
    """

    values: Sequence[int | str]
    _: KW_ONLY
    words: Sequence[str] = ()
    kind: Literal["integer"] = field(default="integer", repr=False)

    def parse(self, name: str, text: str) -> int | str:
        """The value that `text` spells, if it is legal."""
        if text.lower() in self.words:
            return text.lower()
        try:
            value = int(text)
        except ValueError:
            legal = " or ".join(["a whole number", *map(repr, self.words)])
            raise InputError(f"{name}={text!r} is not {legal}") from None
        self._check_range(name, value)
        return value


@dataclass(frozen=True)
class Choice(_Listed):
    """A parameter with a few unordered values, which no fine grid adds to.

    Attributes:
        values: the grid.
        others: legal values that are searched only if `--set` asks for them.
        pattern: a regular expression for further legal texts, in lower case.
        when: the parameter exists only where earlier ones meet this condition.
    """

    values: Sequence[Value]
    _: KW_ONLY
    others: Sequence[Value] = ()
    pattern: str = ""
    when: Where = field(default_factory=dict)
    kind: Literal["choice"] = field(default="choice", repr=False)

    def parse(self, name: str, text: str) -> Value:
        """The value that `text` spells, if it is legal."""
        legal = {show(value): value for value in (*self.values, *self.others)}
        for spelling in (text, text.lower(), _as_number(text)):
            if spelling in legal:
                return legal[spelling]
        if not self.pattern:
            raise unknown(name, text, legal)
        if not re.fullmatch(self.pattern, text.lower()):
            raise InputError(f"{unknown(name, text, legal)}, or a text that matches {self.pattern}")
        return text.lower()


Axis = Real | Integer | Choice


def span_of(axis: Axis) -> tuple[float, float] | None:
    """The range that Optuna draws from; None if it chooses among the axis's values."""
    if isinstance(axis, Choice) or not axis.continuous or len(axis.values) < 2:
        return None
    numbers = [value for value in axis.values if not isinstance(value, str)]
    return (min(numbers), max(numbers)) if len(numbers) == len(axis.values) else None


def show_values(axis: Axis, *, as_range: bool) -> str:
    """The values as `--set` takes them, but for the spaces."""
    if as_range and (span := span_of(axis)) and not isinstance(axis, Choice):
        return f"{show(span[0])}..{show(span[1])}{':log' if axis.log else ''}"
    return ", ".join(map(show, axis.values))


def _limit(words: str, limit: float | None) -> str:
    return "" if limit is None else f"{words} {show(limit)}"


def _as_number(text: str) -> str:
    try:
        return show(float(text))
    except ValueError:
        return text
