"""Where values lie on an axis of parallel coordinates, on the page and in the figure."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from papertune.spec.spaces.axes import Axis, Integer, Real
from papertune.spec.spaces.params import Value, show

_MOST_TICKS = 8


@dataclass(frozen=True)
class Scale:
    """Heights run from 0 to 1. A missing value has None, and so leaves a gap."""

    heights: list[float | None]
    ticks: list[tuple[float, str]]


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def scale_of(values: Sequence[Value | None], axis: Axis | None = None) -> Scale:
    """Many numbers lie in proportion; a few, or other values, at even steps.

    >>> scale_of(["b", None, "a"])
    Scale(heights=[1.0, None, 0.0], ticks=[(0.0, 'a'), (1.0, 'b')])
    """
    kinds = sorted({v for v in values if v is not None}, key=lambda v: (isinstance(v, str), v))
    if len(kinds) > _MOST_TICKS and all(map(is_number, kinds)):
        is_log = isinstance(axis, Real | Integer) and axis.log and float(kinds[0]) > 0
        places = [math.log(float(kind)) if is_log else float(kind) for kind in kinds]
        heights = [(place - places[0]) / (places[-1] - places[0]) for place in places]
    else:
        heights = [place / max(1, len(kinds) - 1) for place in range(len(kinds))]
    height_of = dict(zip(kinds, heights, strict=True))
    labelled = kinds
    if len(kinds) > _MOST_TICKS:
        middle = min(kinds, key=lambda kind: abs(height_of[kind] - 0.5))
        is_clear_of_the_ends = 0.1 < height_of[middle] < 0.9
        labelled = [kinds[0], middle, kinds[-1]] if is_clear_of_the_ends else [kinds[0], kinds[-1]]
    return Scale(
        [None if value is None else round(height_of[value], 3) for value in values],
        [(height_of[k], f"{k:.4g}" if isinstance(k, float) else show(k)) for k in labelled],
    )
