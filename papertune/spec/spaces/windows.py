"""Deriving a fine grid from the best point so far."""

import math
from collections.abc import Iterable

from papertune.spec.spaces.axes import Axis, Choice, Integer, Real
from papertune.spec.spaces.params import Value


def is_refinable(axis: Axis) -> bool:
    """Whether the axis has several values, and all of them are numbers."""
    numeric = not isinstance(axis, Choice) and not any(isinstance(v, str) for v in axis.values)
    return numeric and len(axis.values) > 1


def window(axis: Axis, tried: Iterable[Value], best: Value) -> list[float]:
    """`best` and a value on each side of it, on the axis's scale and within its legal range.

    A side gets the point halfway to the nearest value tried. Where nothing was tried on that
    side, it gets a point as far outward as the nearest value lies inward.
    """
    assert not isinstance(axis, Choice)
    centre, values = float(best), sorted(map(float, tried))
    forward, back = (math.log, math.exp) if axis.log else (float, float)
    below = max((value for value in values if value < centre), default=None)
    above = min((value for value in values if value > centre), default=None)
    points = {int(centre) if isinstance(axis, Integer) else centre}
    for near, opposite in ((below, above), (above, below)):
        if near is not None:
            point = back((forward(centre) + forward(near)) / 2)
        elif opposite is not None:
            point = back(2 * forward(centre) - forward(opposite))
        else:
            continue
        points.add(_tidy(axis, point, centre))
    return sorted(points)


def is_on_edge(axis: Axis, tried: Iterable[Value], best: Value) -> bool:
    """Whether legal values lie beyond `best` on a side where none was tried."""
    values = list(map(float, tried))
    around = window(axis, values, best)
    return around[0] < min(values) or around[-1] > max(values)


def _tidy(axis: Real | Integer, point: float, centre: float) -> float:
    """Clip to the legal range, and round to digits that a paper would print."""
    low = -math.inf if axis.low is None else axis.low
    high = math.inf if axis.high is None else axis.high
    floor, ceiling = axis.bounds  # which yield where --set has gone outside them
    if floor is not None:
        low = max(low, min(floor, centre))
    if ceiling is not None:
        high = min(high, max(ceiling, centre))
    if isinstance(axis, Integer):
        return round(min(max(point, low, 1 if axis.log else low), high))
    if point != centre:
        step = min(abs(point - centre), point) if axis.log else abs(point - centre)
        point = round(point, 1 - math.floor(math.log10(step)))
    return float(min(max(point, low), high))
