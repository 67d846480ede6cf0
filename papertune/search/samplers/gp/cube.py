"""A space as the unit cube, in which a point has a share from 0 to 1 of each open axis."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from papertune.spec.spaces.axes import Axis, span_of
from papertune.spec.spaces.draws import value_at
from papertune.spec.spaces.params import Params, Value, key_of, matches
from papertune.spec.spaces.space import Space

Array = NDArray[np.float64]

_NEIGHBOUR_STEPS = (0.01, 0.03, 0.1, 0.2, 0.4, 0.8)
_NEIGHBOURS_AT_A_STEP = 300


class Cube:
    """Points are the rows of an array, with a column for each axis that has several values."""

    def __init__(self, space: Space) -> None:
        self._axes = space.axes
        self._scales = {
            name: _scale_of(axis) for name, axis in space.axes.items() if len(axis.values) > 1
        }
        self.dimensions = len(self._scales)
        self.centre = np.array([scale.centre for scale in self._scales.values()])

    def params_at(self, point: Array) -> Params:
        shares = dict(zip(self._scales, point.tolist(), strict=True))
        params: dict[str, Value] = {}
        for name, axis in self._axes.items():
            if matches(params, axis.when):
                is_open = name in shares
                params[name] = self._scales[name].value(shares[name]) if is_open else axis.values[0]
        return params

    def points_of(self, configs: Sequence[Params]) -> Array:
        """A parameter that does not apply is put at the centre."""
        points = np.tile(self.centre, (len(configs), 1))
        for column, (name, scale) in enumerate(self._scales.items()):
            rows = [row for row, params in enumerate(configs) if name in params]
            points[rows, column] = scale.shares([configs[row][name] for row in rows])
        return points

    def neighbours(self, params: Params, generator: np.random.Generator) -> Iterator[Params]:
        """Configurations with some of these values moved, by ever longer steps."""
        point = self.points_of([params])
        for step in _NEIGHBOUR_STEPS:
            yield from map(self.params_at, near(point, _NEIGHBOURS_AT_A_STEP, step, 0.5, generator))

    def features(self, points: Array) -> Array:
        """What the model sees. Points that stand for one configuration get the same features."""
        if len(points) and any(axis.when for axis in self._axes.values()):
            points = np.where(self._applies(points), points, self.centre)
        scales = self._scales.values()
        return np.hstack([scale.features(points[:, at]) for at, scale in enumerate(scales)])

    def _applies(self, points: Array) -> NDArray[np.bool_]:
        """Which of each point's parameters apply. That depends only on its parents' values."""
        parents = {parent for axis in self._axes.values() for parent in axis.when}
        places = [
            scale.places(points[:, at])
            for at, (name, scale) in enumerate(self._scales.items())
            if name in parents and isinstance(scale, _List)
        ]
        branches = np.column_stack([np.zeros(len(points)), *places])
        _, examples, branch_of = np.unique(branches, return_index=True, return_inverse=True, axis=0)
        applying = map(self.params_at, points[examples])
        applies = np.array([[name in each for name in self._scales] for each in applying])
        return applies[branch_of.ravel()]  # numpy 2.0.0 gives a column


def near(
    points: Array, count: int, step: float, share_moved: float, generator: np.random.Generator
) -> Array:
    """Each is one of the points, with some of its axes moved by a normal step."""
    starts = points[generator.integers(len(points), size=count)]
    steps = generator.normal(0, step, starts.shape) * (generator.random(starts.shape) < share_moved)
    return np.clip(starts + steps, 0, 1)


def centre_of(axis: Axis) -> Value:
    """The middle of a range or of listed numbers; of other values, the first."""
    scale = _scale_of(axis)
    return scale.value(scale.centre)


def _scale_of(axis: Axis) -> "_Range | _List":
    return _Range(axis) if span_of(axis) else _List(axis)


class _Range:
    def __init__(self, axis: Axis) -> None:
        span = span_of(axis)
        assert span
        self._axis, self._span, self._log = axis, span, getattr(axis, "log", False)
        self._is_whole = axis.kind == "integer"
        # A whole number owns the stretch up to the next.
        self._ends = [self._scaled(span[0]), self._scaled(span[1] + self._is_whole)]
        self.centre = 0.5

    def value(self, share: float) -> Value:
        return value_at(self._axis, share, rounded=True)

    def features(self, shares: Array) -> Array:
        if self._is_whole:
            scaled = np.interp(shares, [0, 1], self._ends)
            values = np.exp(scaled) if self._log else scaled
            shares = self.shares(np.clip(np.floor(values), *self._span))
        return shares[:, None]

    def shares(self, values: Any) -> Any:
        return np.interp(self._scaled(np.add(values, self._is_whole / 2)), self._ends, [0, 1])

    def _scaled(self, values: Any) -> Any:
        return np.log(values) if self._log else values


class _List:
    """Numbers are evenly spaced, in rising order. Other values are all equally far apart."""

    def __init__(self, axis: Axis) -> None:
        values: Sequence[Any] = axis.values
        self._is_ordered = all(isinstance(value, int | float) for value in values)
        self._values: list[Value] = sorted(values) if self._is_ordered else list(values)
        self._places = {key_of({"": value}): at for at, value in enumerate(self._values)}
        self.centre = 0.5 if self._is_ordered else self.shares(values[:1])[0]

    def places(self, shares: Any) -> Any:
        return np.minimum(shares * len(self._values), len(self._values) - 1).astype(int)

    def value(self, share: float) -> Value:
        return self._values[int(self.places(share))]

    def shares(self, values: Sequence[Value]) -> list[float]:
        return [(self._places[key_of({"": value})] + 0.5) / len(self._values) for value in values]

    def features(self, shares: Array) -> Array:
        count, places = len(self._values), self.places(shares)
        if self._is_ordered or count == 2:
            return np.asarray(places[:, None] / (count - 1))
        return np.asarray(np.eye(count)[places] / math.sqrt(2))
