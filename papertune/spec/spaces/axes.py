"""The axes of a search space: typed parameters, each with its values and its legal range."""

import ast
import json
import math
import numbers
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import PlainSerializer

from papertune.spec.errors import InputError, unknown
from papertune.spec.spaces.compound import Compound, unwrapped, wrapped
from papertune.spec.spaces.params import Value, Where, show, without_noise


class _Listed:
    """Values may come as a range or a numpy array, and are kept as plain Python ones."""

    values: Any

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        lacks_values = bool(keywords) and not arguments and "values" not in keywords
        if len(arguments) > 1 or lacks_values:
            bounds = [keywords[name] for name in ("low", "high") if name in keywords]
            raise InputError(cls._right_form(list(arguments) or bounds))
        return super().__new__(cls)

    def __post_init__(self) -> None:
        if not isinstance(self.values, Iterable) or isinstance(self.values, str):
            return  # the space refuses it, and can name the parameter
        given = tuple(wrapped(_plain(value)) for value in self.values)
        object.__setattr__(self, "values", given)
        if not all(isinstance(value, Value) for value in given):
            return
        tidied = tuple(map(self.tidy, given))
        if len(set(given)) == len(given):  # 0.3 and 0.1 + 0.2 are no mistake, but are one value
            tidied = tuple(dict.fromkeys(tidied))
        object.__setattr__(self, "values", tidied)

    def tidy(self, value: Value) -> Value:
        """The value in the axis's own type, without the noise of arithmetic on floats."""
        if isinstance(value, float) and self._has_missed_zero(value):
            return 0.0
        return without_noise(value)

    def _has_missed_zero(self, value: float) -> bool:
        """As the 5.6e-17 in `np.arange(-0.3, 0.3, 0.1)` has."""
        if not 0 < abs(value) < 1e-12 or len(repr(value)) < 15:
            return False
        others = [v for v in self.values if isinstance(v, float) and v not in (0, value)]
        is_between = bool(others) and min(others) < 0 < max(others)
        return is_between and abs(value) < 1e-12 * min(map(abs, others))

    @classmethod
    def _right_form(cls, values: list[Any]) -> str:
        form = f"{cls.__name__} takes its values as one list: {cls.__name__}({values or '[...]'})"
        if issubclass(cls, _Numeric):
            ends = ", ".join(map(str, values)) if len(values) == 2 else "low, high"
            form += f". For anything in a range, write {cls.__name__}.between({ends})"
        return form


@dataclass(frozen=True)
class _Numeric(_Listed):
    _: KW_ONLY
    low: float | None = None
    high: float | None = None
    log: bool = False
    continuous: bool = False
    when: Where = field(default_factory=dict)
    bounds: tuple[float | None, float | None] = (None, None)
    has_grid: bool = True

    @classmethod
    def between(
        cls,
        low: float,
        high: float,
        *,
        log: bool = False,
        points: int | Sequence[float] | None = None,
        when: Where | None = None,
    ) -> Self:
        """Anything from `low` to `high`, both included, for a random search or Optuna.

        Args:
            log: draw evenly on a logarithmic scale.
            points: what a grid tries instead: a list, or how many evenly spaced values.

        Example:
            >>> Real.between(1e-4, 1e-1, log=True, points=4).values
            (0.0001, 0.001, 0.01, 0.1)
            >>> Integer.between(1, 8, points=[1, 2, 4]).values
            (1, 2, 4)
        """
        call = f"{cls.__name__}.between({low!r}, {high!r})"
        if not all(isinstance(end, numbers.Real) and math.isfinite(end) for end in (low, high)):
            raise InputError(f"{call}: its ends must be finite numbers")
        if low >= high or (log and low <= 0):
            raise InputError(f"{call}: a range goes up, and on a log scale it stays above 0")
        if issubclass(cls, Integer) and (low % 1 or high % 1):
            raise InputError(f"{call}: its ends must be whole. For fractions, use Real.between")
        values = [low, high] if points is None else cls._spaced(low, high, log, points)
        if len(values) < 2 or not all(low <= value <= high for value in values):
            raise InputError(f"{call}: points={points!r} must give two or more values in the range")
        fields: dict[str, Any] = {"values": values, "log": log, "continuous": True}
        fields |= {"bounds": (float(low), float(high)), "has_grid": points is not None}
        return cls(**fields, when=when or {})

    @classmethod
    def _spaced(cls, low: float, high: float, log: bool, points: Any) -> list[float]:
        if isinstance(points, Iterable):
            return [without_noise(_plain(point)) for point in points]  # type: ignore[misc]
        spaced = (np.geomspace if log else np.linspace)(low, high, max(points, 0))
        if issubclass(cls, Integer):
            return list(dict.fromkeys(round(point) for point in spaced))
        return [min(max(float(f"{point:.7g}"), low), high) for point in spaced]

    def _check_range(self, name: str, value: float) -> None:
        too_low = self.low is not None and value < without_noise(self.low)  # type: ignore[operator]
        too_high = self.high is not None and value > without_noise(self.high)  # type: ignore[operator]
        if too_low or too_high or (self.log and value <= 0):
            raise InputError(f"{name}={show(value)} is out of range: it must be {self._limits()}")

    def _limits(self) -> str:
        limits = []
        if self.log and not self.low:
            limits.append("above 0")
        if self.low is not None:
            limits.append(f"at least {show(self.low)}")
        if self.high is not None:
            limits.append(f"at most {show(self.high)}")
        return " and ".join(limits)


@dataclass(frozen=True)
class Real(_Numeric):
    """A real parameter. The objective always gets a float.

    Attributes:
        values: the grid. One value fixes the parameter; with more, a fine grid may add others.
        low: the least legal value, if there is one.
        high: the greatest legal value, if there is one.
        log: refine, draw and plot on a logarithmic scale. Values must then be positive.
        continuous: a random search or Optuna draws from anywhere between the least and the
            greatest of the values, rather than choosing among them. `between` sets it.
        when: the parameter exists only where earlier ones meet this condition.
        bounds: what a fine grid, and a continuous draw, keep within. `--set` may go outside.
        has_grid: False for a range without points, which no grid can search.

    Example:
        >>> Real([0, 0.1 + 0.2, 1], low=0, high=1).values
        (0.0, 0.3, 1.0)
    """

    values: Sequence[float]
    kind: Literal["real"] = field(default="real", kw_only=True, repr=False)

    def tidy(self, value: Value) -> Value:
        is_integer = isinstance(value, int) and not isinstance(value, bool)
        return float(value) if is_integer else super().tidy(value)

    def parse(self, name: str, text: str) -> float:
        """The value that `text` spells, if it is legal."""
        value = float(self.tidy(_number_in(text)))
        if not math.isfinite(value):
            raise InputError(f"{name}={text!r} is not a number")
        self._check_range(name, value)
        return value


@dataclass(frozen=True)
class Integer(_Numeric):
    """A whole-number parameter, with the attributes of `Real`. The objective always gets an int.

    Attributes:
        words: legal values that are not numbers, such as "loo" for a number of folds.

    Example:
        >>> Integer([16.0, 64, 256], low=1, log=True).values
        (16, 64, 256)
    """

    values: Sequence[int | str]
    _: KW_ONLY
    words: Sequence[str] = ()
    kind: Literal["integer"] = field(default="integer", repr=False)

    def tidy(self, value: Value) -> Value:
        value = without_noise(value)
        return int(value) if isinstance(value, float) and value.is_integer() else value

    def parse(self, name: str, text: str) -> int | str:
        """The value that `text` spells, if it is legal."""
        if text.lower() in self.words:
            return text.lower()
        try:
            value: Value = int(text)
        except ValueError:
            value = self.tidy(_number_in(text))  # such as 1e3
        if not isinstance(value, int):
            legal = " or ".join(["a whole number", *map(repr, self.words)])
            raise InputError(f"{name}={text!r} is not {legal}")
        self._check_range(name, value)
        return value


_Choices = Annotated[Sequence[Any], PlainSerializer(lambda values: list(map(unwrapped, values)))]


@dataclass(frozen=True)
class Choice(_Listed):
    """A parameter with a few unordered values, which no fine grid adds to.

    Attributes:
        values: the grid: numbers, texts, booleans, None, or lists, tuples and dicts of these.
        others: legal values that are searched only if `--set` asks for them.
        pattern: a regular expression for further legal texts, in lower case.
        when: the parameter exists only where earlier ones meet this condition.

    Example:
        >>> Choice(["adam"], others=["sgd"]).parse("optimizer", "SGD")
        'sgd'
    """

    values: _Choices
    _: KW_ONLY
    others: _Choices = ()
    pattern: str = ""
    when: Where = field(default_factory=dict)
    kind: Literal["choice"] = field(default="choice", repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "others", tuple(map(wrapped, self.others)))

    def tidy(self, value: Value) -> Value:
        """A list that was read from a file becomes the tuple that was declared, if it was one."""
        value = wrapped(value)
        if not isinstance(value, Compound):
            return super().tidy(value)
        declared = (each for each in (*self.values, *self.others) if isinstance(each, Compound))
        return next((each for each in declared if each == value), value)

    def parse(self, name: str, text: str) -> Value:
        """The value that `text` spells, if it is legal."""
        legal = {show(value): self.tidy(value) for value in (*self.values, *self.others)}
        for spelling in (text, text.lower(), show(_number_in(text)), _compound_in(text)):
            if spelling in legal:
                return legal[spelling]
        if not self.pattern:
            raise unknown(name, text, legal)
        if not re.fullmatch(self.pattern, text.lower()):
            raise InputError(f"{unknown(name, text, legal)}, or a text that matches {self.pattern}")
        return text.lower()


Axis = Real | Integer | Choice


def span_of(axis: Axis) -> tuple[float, float] | None:
    """The range that a search draws from; None if it chooses among the axis's values."""
    if isinstance(axis, Choice) or not axis.continuous or len(axis.values) < 2:
        return None
    low, high = axis.bounds
    if low is not None and high is not None:
        return low, high
    listed = [value for value in axis.values if not isinstance(value, str)]
    return (min(listed), max(listed)) if len(listed) == len(axis.values) else None


def show_values(axis: Axis, *, as_range: bool) -> str:
    """The values as `--set` takes them, but for the spaces."""
    if as_range and (span := span_of(axis)) and not isinstance(axis, Choice):
        return f"{show(span[0])}..{show(span[1])}{':log' if axis.log else ''}"
    return ", ".join(map(show, axis.values))


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _compound_in(text: str) -> str:
    """A None, list or dict as Python or JSON writes it, in the engine's own spelling."""
    for read in (ast.literal_eval, json.loads):
        with suppress(ValueError, SyntaxError, TypeError):
            return str(wrapped(read("None" if text.lower() == "none" else text)))
    return text


def _number_in(text: str) -> float:
    """NaN if the text is no number."""
    try:
        return float(text)
    except ValueError:
        return math.nan
