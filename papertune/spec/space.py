"""A search space, and the grid that it spans."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from papertune.spec.axes import Axis, Choice, Integer, span_of
from papertune.spec.errors import InputError, unknown
from papertune.spec.params import Params, Value, matches, show

MOST_TRIALS = 100_000

RESERVED_NAMES = ("trial_id", "stage", "status", "seed", "epochs", "seconds", "setting")
"""Columns of trials.csv and of the tables, which no parameter or metric may be called."""


@dataclass(frozen=True)
class Space:
    """The parameters of a search, each with the values that it takes.

    Attributes:
        axes: each parameter's `Real`, `Integer` or `Choice`.
        group_by: axes whose values are different tasks. Each combination is a group, with its
            own fine grid, winner and confirmation.

    Example:
        >>> from papertune import Real
        >>> optimizer, momentum = Choice(["adam", "sgd"]), Real([0.9], when={"optimizer": "sgd"})
        >>> list(Space({"optimizer": optimizer, "momentum": momentum}).grid())
        [{'optimizer': 'adam'}, {'optimizer': 'sgd', 'momentum': 0.9}]
    """

    axes: Mapping[str, Axis]
    _: KW_ONLY
    group_by: Sequence[str] = ()

    def __post_init__(self) -> None:
        earlier: list[str] = []
        for name, axis in self.axes.items():
            _check_axis(name, axis)
            for parent in axis.when:
                if parent not in earlier:
                    raise InputError(f"{name} depends on {parent}, which must come before it")
                if span_of(self.axes[parent]):
                    raise InputError(f"{name} depends on {parent}, which cannot be a range")
                if name in self.group_by and parent not in self.group_by:
                    raise InputError(f"group_by names {name}, so it must name {parent} too")
            earlier.append(name)
        for name in self.group_by:
            if name not in self.axes:
                raise unknown("parameter in group_by", name, self.axes)
            if span_of(self.axes[name]):
                raise InputError(f"each value of {name} is a group, so it cannot be a range")

    def grid(self) -> Iterator[dict[str, Value]]:
        """Every configuration, the last axis changing fastest."""
        axes = list(self.axes.items())

        def extend(params: dict[str, Value], depth: int) -> Iterator[dict[str, Value]]:
            if depth == len(axes):
                yield params
                return
            name, axis = axes[depth]
            if matches(params, axis.when):
                for value in axis.values:
                    yield from extend(params | {name: value}, depth + 1)
            else:
                yield from extend(params, depth + 1)

        return extend({}, 0)


def _check_axis(name: str, axis: Axis) -> None:
    if name in RESERVED_NAMES:
        raise InputError(f"a parameter cannot be called {name!r}")
    if not isinstance(axis, Axis):
        raise InputError(f"{name} must be a Real, an Integer or a Choice, as in Choice([1, 2])")
    if not isinstance(axis.values, Sequence) or isinstance(axis.values, str):
        raise InputError(f"the values of {name} must be a list, not {axis.values!r}")
    if not axis.values:
        raise InputError(f"{name} has no values")
    for value in axis.values:
        if not isinstance(value, Value) or value != value:  # NaN equals nothing
            raise InputError(f"{name} has the value {value!r}; use numbers, texts or booleans")
    if len({axis.parse(name, show(value)) for value in axis.values}) < len(axis.values):
        raise InputError(f"{name} lists a value twice")


def parents_in(space: Space) -> set[str]:
    """The parameters that others depend on."""
    return {parent for axis in space.axes.values() for parent in axis.when}


def branches_of(space: Space) -> Iterator[dict[str, Value]]:
    """Each combination of the parameters that decide which others apply."""
    parents = parents_in(space)
    return Space({name: axis for name, axis in space.axes.items() if name in parents}).grid()


def tidy_params(space: Space, params: Params) -> dict[str, Value]:
    """The values as the space's own axes would give them."""
    return {
        name: space.axes[name].tidy(value) if name in space.axes else value
        for name, value in params.items()
    }


def with_values(space: Space, changes: Mapping[str, Sequence[Value]]) -> Space:
    """The space with other values on some axes; what is legal stays the same."""
    axes = dict(space.axes)
    for name, values in changes.items():
        fields: dict[str, Any] = {"values": tuple(values)}
        if isinstance(axis := axes[name], Choice):
            fields["others"] = [old for old in (*axis.values, *axis.others) if old not in values]
        else:
            fields["continuous"] = False
        axes[name] = replace(axis, **fields)
    return replace(space, axes=axes)


def narrowed(space: Space, params: Params) -> Space:
    """The space with the given parameters fixed."""
    return with_values(space, {name: [value] for name, value in params.items()})


def size_of(space: Space, *, ranges: bool = False) -> float:
    """The number of configurations, found without listing them.

    With `ranges`, those that Optuna could draw, which may be infinitely many.
    """
    parents = parents_in(space)

    def count(axis: Axis) -> float:
        if not ranges or not (span := span_of(axis)):
            return len(axis.values)
        return span[1] - span[0] + 1 if isinstance(axis, Integer) else math.inf

    free = [axis for name, axis in space.axes.items() if name not in parents]
    return sum(
        math.prod(count(axis) for axis in free if matches(params, axis.when))
        for params in branches_of(space)
    )


def contains(space: Space, params: Params) -> bool:
    """Whether Optuna could draw exactly this configuration."""
    axes = {name: axis for name, axis in space.axes.items() if matches(params, axis.when)}
    if axes.keys() != params.keys():
        return False
    return all(can_draw(axes[name], value) for name, value in params.items())


def can_draw(axis: Axis, value: Value) -> bool:
    if (span := span_of(axis)) and not isinstance(value, str):
        return span[0] <= value <= span[1]
    return value in axis.values


def groups_of(space: Space) -> list[dict[str, Value]]:
    """Each group's values on the grouping axes."""
    return list(Space({n: a for n, a in space.axes.items() if n in space.group_by}).grid())
