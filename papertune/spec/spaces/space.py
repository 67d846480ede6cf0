"""A search space, and the grid that it spans."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import lru_cache
from typing import Any

from papertune.spec.errors import InputError, unknown
from papertune.spec.spaces.axes import Axis, Choice, Integer, span_of
from papertune.spec.spaces.compound import unwrapped, wrapped
from papertune.spec.spaces.constraints import Constraint, parse_constraint
from papertune.spec.spaces.params import Params, Value, matches, show
from papertune.spec.spaces.shorthand import as_tune_reads, flattened

MOST_TRIALS = 100_000

MOST_CONSTRAINED = 1_000_000
"""Combinations of the parameters that constraints name, each of which must be looked at."""

_MOST_COUNTED_DRAWS = 20_000

RESERVED_NAMES = ("trial_id", "stage", "status", "seed", "epochs", "seconds", "setting")
"""Columns of trials.csv and of the tables. No metric may be so called; a parameter, `epochs`."""


@dataclass(frozen=True, init=False)
class Space:
    """The parameters of a search, each with the values that it takes.

    Args:
        axes: for each parameter a list, a constant, one of Tune's domains, or a `Real`, `Integer`
            or `Choice`. A dict holds nested parameters, which flags and tables name with dots.
        group_by: axes whose values are different tasks. Each combination is a group, with its
            own fine grid, winner and confirmation.
        constraints: expressions that a configuration must make true, or it is never run.
        paths: where each nested parameter belongs. It is filled in for you.

    Example:
        >>> axes = {"width": [6, 8], "net": {"heads": 4}}
        >>> space = Space(axes, constraints=["width % net.heads == 0"])
        >>> [space.as_declared(params) for params in space.grid()]
        [{'width': 8, 'net': {'heads': 4}}]
    """

    axes: Mapping[str, Axis]
    _: KW_ONLY
    group_by: Sequence[str] = ()
    constraints: Sequence[str] = ()
    paths: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __init__(
        self,
        axes: Mapping[str, Any],
        *,
        group_by: Sequence[str] = (),
        constraints: Sequence[str] = (),
        paths: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        if not isinstance(axes, Mapping):
            raise InputError(f'a space is a dict, such as {{"depth": [2, 4]}}, not {axes!r}')
        flat, nested = {}, dict(paths or {})
        for path, axis in flattened(axes):
            if (name := ".".join(path)) in flat:
                raise InputError(f"two parameters are called {name}")
            flat[name] = axis
            if len(path) > 1:
                nested[name] = path
        listed = constraints if isinstance(constraints, list | tuple) else [constraints]
        vars(self).update(axes=flat, group_by=group_by, constraints=tuple(listed), paths=nested)
        vars(self)["_declared"] = axes  # for `job_space`; no field, so never compared or stored
        self.__post_init__()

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
        _rules(self)

    def grid(self) -> Iterator[dict[str, Value]]:
        """Every configuration that meets the constraints, the last axis changing fastest."""
        return filter(self.allows, combinations_of(self))

    def allows(self, params: Params) -> bool:
        """Whether the configuration meets the constraints."""
        return all(rule.allows(params) for rule in _rules(self))

    def as_declared(self, params: Params) -> dict[str, Any]:
        """A configuration as an objective gets it: nested, and with its lists and dicts."""
        declared: dict[str, Any] = {}
        for name, value in tidy_params(self, params).items():
            *above, key = self.paths.get(name, [name])
            place = declared
            for step in above:
                place = place.setdefault(step, {})
            place[key] = unwrapped(value)
        return declared


def job_space(given: Space | Mapping[str, Any], *, is_for_trainable: bool) -> Space:
    """The space that a job searches. To one of Tune's trainables, a list can be one value."""
    declared = vars(given).get("_declared", given.axes) if isinstance(given, Space) else given
    if is_for_trainable and isinstance(declared, Mapping):
        read = as_tune_reads(declared)
    else:
        read = declared
    if not isinstance(given, Space):
        return Space(read)
    return given if read is declared else replace(given, axes=read)


def combinations_of(space: Space) -> Iterator[dict[str, Value]]:
    """The grid, whatever the constraints say."""
    return _combinations(space.axes, {name: axis.values for name, axis in space.axes.items()})


def _combinations(
    axes: Mapping[str, Axis], values: Mapping[str, Sequence[Any]]
) -> Iterator[dict[str, Value]]:
    """Of the parameters in `values`, which must hold all that they depend on."""
    names = [name for name in axes if name in values]

    def extend(params: dict[str, Value], depth: int) -> Iterator[dict[str, Value]]:
        if depth == len(names):
            yield params
            return
        name = names[depth]
        if matches(params, axes[name].when):
            for value in values[name]:
                yield from extend(params | {name: value}, depth + 1)
        else:
            yield from extend(params, depth + 1)

    return extend({}, 0)


def _rules(space: Space) -> list[Constraint]:
    return _parsed(tuple(space.constraints), tuple(space.axes)) if space.constraints else []


@lru_cache(maxsize=64)
def _parsed(constraints: tuple[str, ...], names: tuple[str, ...]) -> list[Constraint]:
    return [parse_constraint(text, names) for text in constraints]


def _check_axis(name: str, axis: Axis) -> None:
    if name == "seed":
        raise InputError(
            "a parameter cannot be called 'seed': each trial is given one, as trial.seed, as "
            '{seed} in a command, or as config["seed"] under from_tune'
        )
    if name in RESERVED_NAMES and name != "epochs":
        raise InputError(f"a parameter cannot be called {name!r}")
    if not isinstance(axis.values, Sequence) or isinstance(axis.values, str):
        raise InputError(f"the values of {name} must be a list, not {axis.values!r}")
    if not axis.values:
        raise InputError(f"{name} has no values")
    for value in axis.values:
        if not isinstance(value, Value) or value != value:  # NaN equals nothing
            raise InputError(
                f"{name} has the value {value!r}, which a record cannot hold. Use numbers, texts, "
                "booleans, None, or lists and dicts of these, and look other objects up by name"
            )
    if len({axis.parse(name, show(value)) for value in axis.values}) < len(axis.values):
        raise InputError(f"{name} lists a value twice")


def parents_in(space: Space) -> set[str]:
    """The parameters that others depend on."""
    return {parent for axis in space.axes.values() for parent in axis.when}


def branches_of(space: Space) -> Iterator[dict[str, Value]]:
    """Each combination of the parameters that decide which others apply."""
    parents = parents_in(space)
    return _combinations(space.axes, {name: space.axes[name].values for name in parents})


def tidy_params(space: Space, params: Params) -> dict[str, Value]:
    """The values as the space's own axes would give them."""
    return {
        name: space.axes[name].tidy(wrapped(value)) if name in space.axes else value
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
            fields |= {"continuous": False, "has_grid": True}
        axes[name] = replace(axis, **fields)
    return replace(space, axes=axes)


def narrowed(space: Space, params: Params) -> Space:
    """The space with the given parameters fixed."""
    return with_values(space, {name: [value] for name, value in params.items()})


def size_of(space: Space, *, ranges: bool = False) -> float:
    """The number of configurations that meet the constraints, found without listing them all.

    With `ranges`, those that a search could draw, which may be infinitely many. Constraints on
    wide ranges are then left out of the count.
    """
    counts = {name: _count(axis, ranges) for name, axis in space.axes.items()}
    tied = parents_in(space) | {name for rule in _rules(space) for name in rule.names}
    combinations = math.prod(counts[name] for name in tied)
    if ranges and combinations > _MOST_COUNTED_DRAWS:
        tied = {name for name in tied if not span_of(space.axes[name])}
        combinations = math.prod(counts[name] for name in tied)
    if space.constraints and combinations > MOST_CONSTRAINED:
        raise InputError(
            f"the constraints name parameters with {int(combinations):,} combinations; the limit "
            f"is {MOST_CONSTRAINED:,}"
        )
    values = {name: _drawable(space.axes[name], ranges) for name in tied}
    free = {name: axis for name, axis in space.axes.items() if name not in tied}
    return sum(
        math.prod(counts[name] for name, axis in free.items() if matches(params, axis.when))
        for params in _combinations(space.axes, values)
        if space.allows(params)
    )


def _count(axis: Axis, ranges: bool) -> float:
    if not ranges or not (span := span_of(axis)):
        return len(axis.values)
    return span[1] - span[0] + 1 if isinstance(axis, Integer) else math.inf


def _drawable(axis: Axis, ranges: bool) -> Sequence[Any]:
    span = span_of(axis) if ranges else None
    return range(int(span[0]), int(span[1]) + 1) if span else axis.values


def contains(space: Space, params: Params) -> bool:
    """Whether a search could draw exactly this configuration."""
    axes = {name: axis for name, axis in space.axes.items() if matches(params, axis.when)}
    if axes.keys() != params.keys():
        return False
    return all(can_draw(axes[n], value) for n, value in params.items()) and space.allows(params)


def can_draw(axis: Axis, value: Value) -> bool:
    if (span := span_of(axis)) and not isinstance(value, str):
        return span[0] <= value <= span[1]
    return value in axis.values


def groups_of(space: Space) -> list[dict[str, Value]]:
    """Each group's values on the grouping axes. One that the constraints leave empty is none."""
    groups = _combinations(space.axes, {name: space.axes[name].values for name in space.group_by})
    if not space.constraints or not space.group_by:
        return list(groups)
    return [group for group in groups if size_of(narrowed(space, group), ranges=True)]
