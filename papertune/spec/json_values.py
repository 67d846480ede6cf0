"""Turning what an objective hands over into plain values that a record can hold."""

import math
from collections.abc import Callable, Mapping
from typing import Any


def plain_text(text: str) -> str:
    """The text with any lone surrogate spelt out, since no file could hold it."""
    return text.encode(errors="backslashreplace").decode()


def json_value(value: Any, otherwise: Callable[[Any], str]) -> Any:
    """Arrays and tensors become lists, and NaN and infinity the texts "nan" and "inf".

    Args:
        otherwise: gives the text of an object that JSON cannot hold, or raises.

    >>> import numpy as np
    >>> json_value({1: np.array([0.5, np.nan])}, repr)
    {'1': [0.5, 'nan']}
    """
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, str):
        return plain_text(value)
    if isinstance(value, Mapping):
        return {_key(key): json_value(each, otherwise) for key, each in value.items()}
    if isinstance(value, list | tuple | range):
        return [json_value(each, otherwise) for each in value]
    return plain_text(otherwise(value))


def _key(key: Any) -> str:
    if key is None:
        return "null"
    if isinstance(key, bool):
        return str(key).lower()
    return plain_text(key if isinstance(key, str) else str(key))
