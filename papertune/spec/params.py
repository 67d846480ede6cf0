"""Parameter values: how they are written, compared and identified."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache

Value = bool | int | float | str
Params = Mapping[str, Value]
Where = Mapping[str, Value | Sequence[Value]]
"""A condition: each named parameter has the given value, or one of the given values."""


def matches(params: Params, where: Where) -> bool:
    return all(params.get(name) in allowed_values(allowed) for name, allowed in where.items())


def allowed_values(allowed: Value | Sequence[Value]) -> list[Value]:
    """What a condition allows for one parameter, as a list."""
    listed = [allowed] if isinstance(allowed, Value) else allowed
    return [without_noise(value) for value in listed]


def without_noise(value: Value) -> Value:
    """The short decimal that arithmetic on floats has just missed; any other value as it is.

    >>> without_noise(0.1 + 0.2), without_noise(1 / 3)
    (0.3, 0.3333333333333333)
    """
    return _short_decimal(float(value)) if isinstance(value, float) else value


def show(value: Value) -> str:
    """A value as `--set` takes it."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(_canonical(value))


def show_all(where: Where) -> str:
    return ", ".join(
        f"{name}={'|'.join(map(show, allowed_values(allowed)))}" for name, allowed in where.items()
    )


def key_of(params: Params) -> str:
    """Equal for equal parameters, whatever their order, and for 1 as for 1.0."""
    return json.dumps({name: _canonical(value) for name, value in params.items()}, sort_keys=True)


def trial_id(params: Params, seed: int) -> str:
    return hashlib.sha256(f"{key_of(params)} {seed}".encode()).hexdigest()[:16]


def varying(configurations: Iterable[Params]) -> list[str]:
    """The parameters that take more than one value."""
    seen: dict[str, set[Value]] = {}
    for params in configurations:
        for name, value in params.items():
            seen.setdefault(name, set()).add(value)
    return [name for name, values in seen.items() if len(values) > 1]


def file_name(text: str) -> str:
    """`text` if it is safe as a file's name; otherwise a safe name that is still its own."""
    safe = re.sub(r"[^A-Za-z0-9_.-]+", "_", text).strip(".-")[:80]
    if text and safe == text:
        return text
    return f"{safe}-{hashlib.sha256(text.encode()).hexdigest()[:6]}"


def _canonical(value: Value) -> Value:
    value = without_noise(value)
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 1e15
    return int(value) if is_whole else value


@lru_cache(maxsize=4096)
def _short_decimal(number: float) -> float:
    rounded = float(f"{number:.12g}")
    return rounded if _digits(number) >= 14 and _digits(rounded) <= 8 else number


def _digits(number: float) -> int:
    return len(Decimal(repr(number)).normalize().as_tuple().digits)
