"""Moving an earlier configuration into this job's space."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from papertune.search.samplers.gp.cube import centre_of
from papertune.spec.errors import InputError
from papertune.spec.spaces.axes import Axis, Choice, Integer, show_values, span_of
from papertune.spec.spaces.compound import wrapped
from papertune.spec.spaces.params import Params, Value, matches, show
from papertune.spec.spaces.space import Space


class MisfitError(Exception):
    """Says why a configuration has no counterpart in the space."""


@dataclass(frozen=True)
class Fitted:
    """A configuration of the space, and each change that was needed, in words."""

    params: Params
    changes: list[str]


def fitted(values: Mapping[str, Any], space: Space) -> Fitted:
    """Numbers go to the nearest that a search could draw, and absent values to the centre.

    Args:
        values: by the space's own names; as Python's values, or as their texts.
    """
    params: dict[str, Value] = {}
    changes = []
    has_any = False
    for name, axis in space.axes.items():
        if not matches(params, axis.when):
            continue
        text = _text(values[name], axis) if name in values else ""
        if len(axis.values) == 1:
            params[name] = axis.values[0]
        elif text or (name in values and "" in axis.values):
            params[name], has_any = _nearest(name, axis, text), True
        else:
            params[name] = centre_of(axis)
            changes.append(f"{name} is not given, and starts at {show(params[name])}")
        is_kept = not text or params[name] in (_listed(axis, text), _number(text))
        if not is_kept and name not in space.group_by:
            changes.append(f"{name}={text} is moved to {show(params[name])}")
    if not has_any:
        raise MisfitError("it gives no parameter that is searched")
    if not space.allows(params):
        raise MisfitError(f"it breaks a constraint: {' and '.join(space.constraints)}")
    return Fitted(params, changes)


def is_value(given: Any, axis: Axis) -> bool:
    """Whether it stands for one of the values that the axis lists."""
    return _listed(axis, _text(given, axis)) is not None


def _text(given: Any, axis: Axis) -> str:
    """A table has an empty cell for None."""
    return "None" if given == "" and "None" in axis.values else show(wrapped(given))


def _listed(axis: Axis, text: str) -> Value | None:
    """The axis's value that the text spells; failing that, the only one in another letter case."""
    with suppress(InputError):
        if (value := axis.parse("", text)) in axis.values:
            return value
    alike = [v for v in axis.values if show(v).casefold() == text.casefold() or v == _number(text)]
    return alike[0] if len(alike) == 1 else None


def _nearest(name: str, axis: Axis, text: str) -> Value:
    if (listed := _listed(axis, text)) is not None:
        return listed
    number = _number(text)
    numbers = [v for v in axis.values if isinstance(v, int | float) and not isinstance(v, bool)]
    if not math.isfinite(number) or not numbers:
        raise MisfitError(f"{name}={text} is not in {show_values(axis, as_range=True)}")
    low, high = span_of(axis) or (min(numbers), max(numbers))
    number = min(max(number, low), high)
    if span_of(axis):
        return axis.tidy(round(number) if isinstance(axis, Integer) else number)
    scaled = math.log if not isinstance(axis, Choice) and axis.log else float
    return min(numbers, key=lambda value: abs(scaled(value) - scaled(number)))


def _number(text: str) -> float:
    """NaN if the text is no number."""
    try:
        return float(text)
    except ValueError:
        return math.nan
