"""Where values lie on an axis, and how they are labelled, on the page and in the figures."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from papertune.spec.spaces.axes import Axis, Integer, Real
from papertune.spec.spaces.params import Value, show

_MOST_TICKS = 8
_FAR = 5  # times the range of the others
_FEWEST_TO_JUDGE = 4


@dataclass(frozen=True)
class Scale:
    """Heights run from 0 to 1. A missing value has None, and so leaves a gap."""

    heights: list[float | None]
    ticks: list[tuple[float, str]]


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def shortened(label: str, length: int = 24) -> str:
    """A tick's label must leave room for the plot."""
    return label if len(label) <= length else f"{label[: length // 2]}…{label[-length // 2 + 1 :]}"


def told_apart(labels: Iterable[str], length: int = 24) -> dict[str, str]:
    """Each label shortened, around where it differs if it would look like another.

    >>> [*told_apart([f"models/bert-{size}-uncased/v1" for size in ("base", "tiny")], 12).values()]
    ['…rt-ba…ed/v1', '…rt-ti…ed/v1']
    """
    alike: dict[str, list[str]] = {}
    for label in dict.fromkeys(labels):
        alike.setdefault(shortened(label, length), []).append(label)
    short, uses = {}, Counter[str]()
    for text, together in alike.items():
        start = max(0, len(os.path.commonprefix(together)) - 3)  # noqa: RUF071, as no path
        for label in together:
            own = f"…{shortened(label[start:], length - 1)}" if start and together[1:] else text
            uses[own] += 1
            short[label] = own if uses[own] == 1 else f"{own} #{uses[own]}"
    return short


def usual_range(lines: Iterable[Sequence[float]], goal: str | None) -> tuple[float, float] | None:
    """The range of the scores without the few that would flatten the rest; None if none would.

    A line is one trial's scores. At most a tenth of the lines reach beyond each end, and none
    beyond the good end, if `goal` says which that is.

    >>> usual_range([[3, 1], [4, 2], [3, 2], [5, 900]], "min")
    (1, 5)
    """
    finite = list(filter(None, ([s for s in line if math.isfinite(s)] for line in lines)))
    if len(finite) < _FEWEST_TO_JUDGE:
        return None
    few = max(1, len(finite) // 10)
    low, high = sorted(map(min, finite))[few], sorted(map(max, finite))[-1 - few]
    reach = _FAR * (high - low)
    low = -math.inf if goal == "min" else low - reach
    high = math.inf if goal == "max" else high + reach
    kept = [score for line in finite for score in line if low <= score <= high]
    return (min(kept), max(kept)) if reach and len(kept) < sum(map(len, finite)) else None


def score_scale(scores: Sequence[float | None], goal: str | None) -> Scale:
    """Outliers lie at an end of the axis, whose label says so."""
    known = [score for score in scores if score is not None]
    usual = usual_range(([score] for score in known), goal)
    if not usual or len(set(known)) <= _MOST_TICKS:
        return scale_of(scores)
    low, high = usual
    scale = scale_of([None if score is None else min(max(score, low), high) for score in scores])
    signs = {0.0: "≤ " * (min(known) < low), 1.0: "≥ " * (max(known) > high)}
    return Scale(scale.heights, [(at, signs.get(at, "") + text) for at, text in scale.ticks])


def scale_of(values: Sequence[Value | None], axis: Axis | None = None, length: int = 18) -> Scale:
    """Many numbers lie in proportion; a few, or other values, at even steps.

    `length` is the most that a label may have.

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
    texts = [f"{kind:.4g}" if isinstance(kind, float) else show(kind) for kind in labelled]
    short = told_apart(texts, length)
    return Scale(
        [None if value is None else round(height_of[value], 3) for value in values],
        [(height_of[kind], short[text]) for kind, text in zip(labelled, texts, strict=True)],
    )
