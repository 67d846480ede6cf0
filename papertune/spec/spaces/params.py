"""Parameter values: how they are written, compared and identified."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator, PlainSerializer

from papertune.spec.spaces.compound import all_unwrapped, all_wrapped, wrapped

Value = bool | int | float | str
Params = Mapping[str, Value]
StoredParams = Annotated[
    Mapping[str, Any], AfterValidator(all_wrapped), PlainSerializer(all_unwrapped)
]
"""Parameters in a file, where a choice that is None, a list or a dict stands as itself."""

Where = Mapping[str, Any]
"""A condition: each named parameter has the given value, or one of the given values."""


def matches(params: Params, where: Where) -> bool:
    return all(params.get(name) in allowed_values(allowed) for name, allowed in where.items())


def allowed_values(allowed: Any) -> list[Value]:
    """What a condition allows for one parameter, as a list."""
    is_one = allowed is None or isinstance(allowed, Value | dict)
    return [without_noise(wrapped(value)) for value in ([allowed] if is_one else allowed)]


def without_noise(value: Value) -> Value:
    """The short decimal that arithmetic on floats has just missed; any other value as it is.

    >>> without_noise(0.1 + 0.2), without_noise(1 / 3)
    (0.3, 0.3333333333333333)
    """
    return _short_decimal(float(value)) if isinstance(value, float) else value


def split_values(text: str) -> list[str]:
    r"""The values in a flag. A comma inside brackets, or after a backslash, separates nothing.

    >>> split_values(r"[64, 64], a\,b, 3")
    ['[64, 64]', 'a,b', '3']
    """
    is_balanced = all(text.count(left) == text.count(right) for left, right in ("()", "[]", "{}"))
    parts, depth = [""], 0
    for piece in re.findall(r"\\,|.", text, re.DOTALL):
        if is_balanced and piece in "([{":
            depth += 1
        elif is_balanced and piece in ")]}":
            depth -= 1
        if piece == "," and depth <= 0:
            parts.append("")
        else:
            parts[-1] += piece[-1]
    return [part.strip() for part in parts]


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


def trial_id(params: Params, seed: int, fold: int | None = None) -> str:
    """Fold 0 adds nothing, so `trial_id(params, 0)` is a search's first, with folds or without."""
    text = f"{key_of(params)} {seed}" + (f" {fold}" if fold else "")
    return hashlib.sha256(text.encode()).hexdigest()[:16]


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
