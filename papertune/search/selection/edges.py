"""Whether a search's leader lies at an edge of its space that could be moved."""

import math
from collections.abc import Sequence

from papertune.search.configuration import Configuration
from papertune.spec.spaces.axes import Axis, Choice, span_of
from papertune.spec.spaces.params import Params, Value
from papertune.spec.spaces.space import Space, parents_in
from papertune.spec.spaces.windows import is_on_edge, is_refinable

_NEAR_THE_END = 0.05  # of a range


def edges_of(
    best: Params, space: Space, configs: Sequence[Configuration], *, draws: bool
) -> list[str]:
    """The axes on which a better value may lie beyond those that the search had.

    That is the outermost of a list of numbers, or a value near the end of a range that is drawn
    from. A legal limit is no such edge, and neither is a lower end of 0: few values go below it.
    Nor is the only value that was tried, since nothing shows which way is better.
    """
    names, parents = [], parents_in(space)
    for name, axis in space.axes.items():
        tried = {config.params[name] for config in configs if name in config.params}
        if name not in best or name in parents or not is_refinable(axis) or len(tried) < 2:
            continue
        if draws and (span := span_of(axis)):
            is_edge = _is_near_an_end(axis, span, best[name])
        else:
            values = {*axis.values, *tried}
            is_zero_end = best[name] == 0 == min(values)
            is_edge = not is_zero_end and is_on_edge(axis, values, best[name])
        if is_edge:
            names.append(name)
    return names


def _is_near_an_end(axis: Axis, span: tuple[float, float], value: Value) -> bool:
    assert not isinstance(axis, Choice)
    low, high, at = map(math.log if axis.log else float, (*span, float(value)))
    share = (at - low) / (high - low)
    is_low = share <= _NEAR_THE_END and span[0] not in (axis.low, 0)
    is_high = share >= 1 - _NEAR_THE_END and span[1] != axis.high
    return is_low or is_high
