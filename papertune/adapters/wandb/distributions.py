"""One parameter of a sweep file, as a list of values or as the range that `--set` takes."""

import math
from typing import Any

from papertune.adapters.wandb.document import checked_keys, number_at
from papertune.spec.errors import InputError, unknown
from papertune.spec.spaces.compound import wrapped
from papertune.spec.spaces.params import Value, key_of, without_noise
from papertune.spec.spaces.shorthand import MOST_QUANTISED_VALUES

_KEYS = {
    "constant": ["value"],
    "categorical": ["values"],
    "categorical_w_probabilities": ["values", "probabilities"],
    **{
        name: ["min", "max"]
        for name in (
            *("int_uniform", "uniform", "q_uniform", "log_uniform", "log_uniform_values"),
            *("inv_log_uniform", "inv_log_uniform_values", "q_log_uniform", "q_log_uniform_values"),
        )
    },
}
_UNEVEN = ("normal", "q_normal", "log_normal", "q_log_normal", "beta", "q_beta")


def values_of(name: str, given: Any, *, is_grid: bool) -> list[Any] | str:
    """
    >>> given = {"distribution": "log_uniform_values", "min": 1e-4, "max": 1}
    >>> values_of("lr", given, is_grid=False)
    '0.0001..1.0:log'
    >>> values_of("layers", {"min": 1, "max": 3}, is_grid=True)
    [1, 2, 3]
    """
    if not isinstance(given, dict):
        raise InputError("expected value, values, or min and max")
    kind = str(given.get("distribution") or _implied(given))
    instead = f"Give its values with --set {name}=V1,V2 or --set {name}=LOW..HIGH"
    if kind in _UNEVEN:
        raise InputError(f"the distribution {kind} cannot be expressed. {instead}")
    if kind not in _KEYS:
        raise unknown("distribution", kind, _KEYS)
    step = ["q"] if kind.startswith("q_") else []
    checked_keys(given, [*_KEYS[kind], *step, "distribution"], _KEYS[kind])
    if "min" not in given:
        weights = given.get("probabilities", [1])
        if not isinstance(weights, list) or any(each != weights[0] for each in weights):
            raise InputError(f"unequal probabilities cannot be expressed. {instead}")
        return _listed([given["value"]] if kind == "constant" else given["values"])

    low, high, q = number_at(given, "min"), number_at(given, "max"), number_at(given, "q", 1)
    if low >= high or q <= 0:
        raise InputError("min must be less than max" if q > 0 else "q must be above 0")
    if kind == "int_uniform":
        if low % 1 or high % 1:
            raise InputError("int_uniform takes whole numbers")
        return _multiples(int(low), int(high), 1, may_be_range=not is_grid)
    if kind == "q_uniform":  # W&B's grid counts from min, and leaves max out
        if is_grid:
            steps = _multiples(0, math.ceil((high - low) / q - 1e-9) - 1, q, may_be_range=False)
            return [without_noise(low + float(each)) for each in steps]
        return _multiples(round(low / q), round(high / q), q, may_be_range=True)
    if is_grid:
        raise InputError(f"a grid cannot search the distribution {kind}. List its values")
    if kind == "uniform":
        return f"{float(low)}..{float(high)}"
    low, high = _log_ends(kind, low, high)
    if not step:
        return f"{low}..{high}:log"
    if q != 1 or not 0 < round(low) < round(high):
        raise InputError(f"{kind} can be expressed only with q: 1, from 1 up. {instead}:log")
    return f"{round(low)}..{round(high)}:log"


def _implied(given: dict[str, Any]) -> str:
    if "min" in given or "max" in given:
        is_whole = all(isinstance(given.get(end), int) for end in ("min", "max"))
        return "int_uniform" if is_whole else "uniform"
    if "probabilities" in given:
        return "categorical_w_probabilities"
    return "constant" if "value" in given else "categorical"


def _listed(values: Any) -> list[Any]:
    if not isinstance(values, list) or not values:
        raise InputError("values takes a list, as in values: [16, 32]")
    held = list(map(wrapped, values))
    if not all(isinstance(value, Value) and value == value for value in held):
        raise InputError("its values must be numbers, texts, booleans, null, lists or dicts")
    if len({key_of({"": value}) for value in held}) < len(held):
        raise InputError("lists a value twice")
    return values


def _multiples(first: int, last: int, q: float, *, may_be_range: bool) -> list[Any] | str:
    if may_be_range and q == 1 and last - first > 1:
        return f"{first}..{last}"
    if last - first >= MOST_QUANTISED_VALUES:
        raise InputError(f"has {last - first + 1:,} values; the limit is {MOST_QUANTISED_VALUES:,}")
    return [without_noise(number * q) for number in range(first, last + 1)]


def _log_ends(kind: str, low: float, high: float) -> tuple[float, float]:
    """Where the logarithm of 1/x is uniform, so is that of x."""
    if kind.endswith("_values"):
        if low <= 0:
            raise InputError(f"{kind} needs a min above 0")
        return float(low), float(high)
    if max(-low, high) > 700:
        raise InputError(f"min and max of {kind} are exponents. For values, write {kind}_values")
    ends = (-high, -low) if kind.startswith("inv_") else (low, high)
    return float(f"{math.exp(ends[0]):.7g}"), float(f"{math.exp(ends[1]):.7g}")
