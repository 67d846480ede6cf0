"""What the trials in one process have computed for each other."""

import pickle
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, TypeVar

from cachetools import LRUCache

_Value = TypeVar("_Value")


class WorkCache:
    """Holds at most so many megabytes, and drops what was used longest ago.

    Example:
        >>> cache = WorkCache(megabytes=1)
        >>> cache.get("answer", lambda: 42), cache.get("answer", lambda: 0)
        (42, 42)
    """

    def __init__(self, megabytes: float) -> None:
        self._values: LRUCache[Hashable, Any] = LRUCache(megabytes * 2**20, getsizeof=_bytes_in)

    def get(self, key: Hashable, compute: Callable[[], _Value]) -> _Value:
        """A value that is too large for the whole cache is returned, and not kept."""
        if key in self._values:
            return self._values[key]  # type: ignore[no-any-return]
        value = compute()
        if self._values.maxsize:
            with suppress(ValueError):
                self._values[key] = value
        return value


def _bytes_in(value: Any) -> int:
    """Its size when pickled. Contiguous arrays are measured without being copied."""
    buffers: list[pickle.PickleBuffer] = []
    try:
        rest = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise TypeError(f"trial.cached measures a value by pickling it, and {error}") from None
    return len(rest) + sum(buffer.raw().nbytes for buffer in buffers)
