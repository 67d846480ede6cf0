"""Parameter values: how they are written, compared and identified."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence

Value = bool | int | float | str
Params = Mapping[str, Value]
Where = Mapping[str, Value | Sequence[Value]]
"""A condition: each named parameter has the given value, or one of the given values."""

FIRST_FRESH_SEED = 1000
"""Searches use the seeds from 0. Trials that may see test data use the seeds from this one."""


def matches(params: Params, where: Where) -> bool:
    return all(params.get(name) in _listed(allowed) for name, allowed in where.items())


def show(value: Value) -> str:
    """A value as `--set` takes it."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(_canonical(value))


def show_all(where: Where) -> str:
    return ", ".join(
        f"{name}={'|'.join(map(show, _listed(allowed)))}" for name, allowed in where.items()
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
    return safe if safe == text != "" else f"{safe}-{hashlib.sha256(text.encode()).hexdigest()[:6]}"


def _listed(allowed: Value | Sequence[Value]) -> Sequence[Value]:
    return [allowed] if isinstance(allowed, bool | int | float | str) else allowed


def _canonical(value: Value) -> Value:
    whole = isinstance(value, float) and value.is_integer() and abs(value) < 1e15
    return int(value) if whole else value
