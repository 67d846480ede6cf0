"""Drawing configurations at random."""

import math
import random
from collections.abc import Iterator

from papertune.spec.errors import InputError
from papertune.spec.spaces.axes import Axis, Integer, span_of
from papertune.spec.spaces.params import Params, Value, key_of, matches
from papertune.spec.spaces.space import Space

MOST_MISSES = 50_000
"""Draws in a row that break a constraint or repeat an earlier one, before a search gives up."""

_MISSES_BEFORE_MORE_DIGITS = 1000


def distinct_draws(space: Space, seed: int, seen: set[str]) -> Iterator[Params]:
    """Legal configurations whose keys are not in `seen`, to which they are added.

    Each axis has a generator of its own, so a change to one leaves the others' values alone.
    Only `random()` is used, which every version of Python keeps the same.
    """
    generators = {name: random.Random(f"{seed} {name}") for name in space.axes}
    misses = 0
    while misses < MOST_MISSES:
        params: dict[str, Value] = {}
        for name, axis in space.axes.items():
            share = generators[name].random()
            if matches(params, axis.when):
                params[name] = value_at(axis, share, rounded=misses < _MISSES_BEFORE_MORE_DIGITS)
        misses += 1
        if space.allows(params) and (key := key_of(params)) not in seen:
            seen.add(key)
            misses = 0
            yield params
    raise InputError(
        f"{MOST_MISSES:,} draws in a row found no new configuration that meets "
        f"{' and '.join(map(repr, space.constraints)) or 'the space'}"
    )


def printable_draw(value: float, low: float, high: float, *, log: bool) -> float:
    """Three digits, of the value or of the range, are what a paper would print."""
    size = min(value, high - low) if log else high - low
    rounded = round(value, 2 - math.floor(math.log10(size)))
    return min(max(rounded, low), high)


def value_at(axis: Axis, share: float, *, rounded: bool) -> Value:
    """The value that lies so far along the axis, on its own scale."""
    span = span_of(axis)
    if span is None:
        return axis.values[int(share * len(axis.values))]
    low, high = span
    log = getattr(axis, "log", False)
    if isinstance(axis, Integer):
        return min(int(high), math.floor(_between(low, high + 1, share, log=log)))
    value = _between(low, high, share, log=log)
    return printable_draw(value, low, high, log=log) if rounded else value


def _between(low: float, high: float, share: float, *, log: bool) -> float:
    return float(low * (high / low) ** share if log else low + share * (high - low))
