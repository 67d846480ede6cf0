"""The ordinary ways to write a space: lists, constants, nested dicts and Tune's own domains."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from papertune.spec.errors import InputError
from papertune.spec.secrets import hidden_constant
from papertune.spec.spaces.axes import Axis, Choice, Integer, Real

MOST_QUANTISED_VALUES = 10_000
_LOG_SCALE_FROM = 100  # the ratio of the greatest value to the least


def flattened(declared: Mapping[str, Any]) -> Iterator[tuple[tuple[str, ...], Axis]]:
    """Each parameter's path through the nested dicts, and its axis."""
    return ((path, _axis(".".join(path), value)) for path, value in _leaves(declared))


def as_tune_reads(declared: Mapping[str, Any]) -> Mapping[str, Any]:
    """A trainable's space. If it was written for Tune, each bare list or tuple is one value.

    Its domains show that it was. Without any, Tune would have nothing to search.

    >>> read = as_tune_reads({"x": {"grid_search": [1, 2]}, "net": {"layers": [64, 32]}})
    >>> read["net"]["layers"].values
    ('[64, 32]',)
    """
    leaves = dict(_leaves(declared))
    if not any(map(_is_tunes, leaves.values())):
        return declared
    has_own_axes = any(isinstance(value, Axis) for value in leaves.values())
    read: dict[str, Any] = {}
    for path, value in leaves.items():
        if isinstance(value, list) and has_own_axes:
            raise InputError(
                f"{'.'.join(path)}={value} is one value to Tune and an axis to papertune, and "
                f"this space has axes of both. Write tune.grid_search({value}) to try each, "
                f"or Choice([{value}]) for one value"
            )
        place = read
        for step in path[:-1]:
            place = place.setdefault(step, {})
        is_sequence = isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1
        place[path[-1]] = Choice([value]) if is_sequence else value
    return read


def listed_axis(values: list[Any]) -> Axis:
    """The axis that a plain list stands for.

    Its numbers set no legal range, but a fine grid keeps to what they suggest: whole numbers from
    1, positive numbers, or fractions.

    >>> listed_axis([1, 2]).kind, listed_axis([0, 0.5]).kind, listed_axis(["auto", 2]).kind
    ('integer', 'real', 'choice')
    """
    values = [value.item() if _is_numpy_scalar(value) else value for value in values]
    if values and all(isinstance(value, bool) for value in values):
        return Choice(values, others=[other for other in (False, True) if other not in values])
    if not values or not all(map(_is_finite_number, values)):
        return Choice(values)
    least, most = min(values), max(values)
    log = least > 0 and most >= _LOG_SCALE_FROM * least
    if all(isinstance(value, int) for value in values):
        floor = min(least, 1) if least >= 0 else None
        return Integer(values, log=log, bounds=(floor, None))
    ceiling = 1 if least >= 0 and most <= 1 else None
    floor = least / 2 if least > 0 and not log else 0
    return Real(values, log=log, bounds=(floor if least >= 0 else None, ceiling))


def _leaves(
    declared: Mapping[str, Any], above: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in declared.items():
        if not isinstance(key, str):
            raise InputError(f"a parameter's name must be a text, not {key!r}")
        if isinstance(value, Mapping) and value and not _is_tunes(value):
            yield from _leaves(value, (*above, key))
        else:
            yield (*above, key), value


def _is_tunes(value: Any) -> bool:
    if isinstance(value, Mapping):
        return set(value) == {"grid_search"}
    return type(value).__module__ == "ray.tune.search.sample"


def _axis(name: str, value: Any) -> Axis:
    if isinstance(value, Axis):
        return value
    if _is_tunes(value):
        is_grid = isinstance(value, Mapping)
        return listed_axis(list(value["grid_search"])) if is_grid else _from_domain(name, value)
    if isinstance(value, tuple | set | frozenset):
        raise InputError(
            f"{name}={value!r} could mean several things. Write {list(value)} to try each, "
            f"[{value!r}] for one value, or Real.between(low, high) for a range"
        )
    if isinstance(value, list | range) or getattr(value, "ndim", 0) == 1:
        values = list(value)
    else:
        values = [value]
    is_text = len(values) == 1 and isinstance(values[0], str)
    return listed_axis([hidden_constant(name, values[0])] if is_text else values)


def _from_domain(name: str, domain: Any) -> Axis:
    """Known by their classes' names, so that a space needs no import of Ray."""
    kind, sampler = type(domain).__name__, domain.get_sampler()
    if kind == "Categorical":
        return listed_axis(list(domain.categories))
    step = getattr(sampler, "q", None)
    distribution = type(sampler.sampler if step else sampler).__name__.lstrip("_")
    if kind == "Integer" and step == 1:
        step = None
    if distribution == "Uniform" and step:
        return _multiples(name, domain.lower, domain.upper, step, is_whole=kind == "Integer")
    if distribution not in ("Uniform", "LogUniform") or step:
        what = {"Normal": "randn", "CallSampler": "sample_from"}.get(distribution, "qloguniform")
        raise InputError(
            f"{name}: tune.{what} and its like cannot be searched. Use a list, Real.between or "
            "Integer.between, with `when` or `constraints` for what depends on other parameters"
        )
    log = distribution == "LogUniform"
    if kind == "Float":
        return Real.between(domain.lower, domain.upper, log=log)
    if domain.upper - 1 == domain.lower:  # Tune's upper bound is left out
        return Integer([domain.lower])
    return Integer.between(domain.lower, domain.upper - 1, log=log)


def _multiples(name: str, low: float, high: float, step: float, *, is_whole: bool) -> Axis:
    first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
    if last - first >= MOST_QUANTISED_VALUES:
        raise InputError(
            f"{name}: its steps make {last - first + 1:,} values, and the limit is "
            f"{MOST_QUANTISED_VALUES:,}. Use Real.between or Integer.between"
        )
    values: list[Any] = [number * step for number in range(first, last + 1)]
    return (Integer if is_whole else Real)(values, bounds=(low, high))


def _is_finite_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _is_numpy_scalar(value: Any) -> bool:
    return hasattr(value, "item") and getattr(value, "ndim", None) == 0
