"""Choices that are None, lists, tuples or dicts."""

import copy
import json
from collections.abc import Mapping
from typing import Any, Self


class Compound(str):
    """Inside the engine such a choice is its text, so it is compared and shown as any text is.

    >>> choice = Compound.of((64, None))
    >>> choice, choice.original
    ('[64, null]', (64, None))
    """

    original: Any

    @classmethod
    def of(cls, original: Any) -> Self:
        """Raises TypeError or ValueError for what JSON cannot hold."""
        compound = cls("None" if original is None else json.dumps(original, sort_keys=True))
        compound.original = original
        return compound


def wrapped(value: Any) -> Any:
    """The value as the engine holds it. What it cannot hold stays, for the space to refuse."""
    if value is not None and not isinstance(value, list | tuple | dict):
        return value
    try:
        return Compound.of(value)
    except (TypeError, ValueError):
        return value


def unwrapped(value: Any) -> Any:
    """The value as it was declared, in a copy that an objective may change."""
    return copy.deepcopy(value.original) if isinstance(value, Compound) else value


def all_wrapped(params: Any) -> Any:
    if not isinstance(params, Mapping):
        return params
    return {name: wrapped(value) for name, value in params.items()}


def all_unwrapped(params: Mapping[str, Any]) -> dict[str, Any]:
    return {name: unwrapped(value) for name, value in params.items()}
