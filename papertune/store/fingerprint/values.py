"""Hashes any value by its content. Pickles will not do: they vary with set order and identity."""

import contextlib
import copyreg
import functools
import hashlib
import io
import itertools
import marshal
import random
import re
import sys
from collections import OrderedDict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import PurePath
from types import BuiltinFunctionType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np

from papertune.spec.secrets import known_secrets
from papertune.store.fingerprint.arrays import array_content
from papertune.store.fingerprint.files import is_a, is_users

OPTIONS_THAT_COUNT = ("data", "vectors", "limit")
_SCALARS = {type(None), bool, int, float, complex, str, bytes}
_CACHE_NAME = re.compile(r"(^|_)(cache|memo)$", re.IGNORECASE)
_BATCH = 1000
_MOST_LEVELS = 200_000  # an object could make up new members without end
# Objects of these packages hold nothing that a result depends on.
_MACHINERY = re.compile(
    r"(papertune|logging|threading|multiprocessing|concurrent|queue|asyncio|os|tempfile|weakref"
    r"|typing|IPython|ray|tqdm|rich|loguru|filelock|matplotlib|wandb|mlflow|tensorboardX"
    r"|torch\.utils\.tensorboard)\b"
)
RANDOM_STATES = (random.Random, np.random.RandomState)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


class Hasher:
    """Hashes values, without their secrets. The user's code stands as what `reach` calls it."""

    def __init__(self, reach: Callable[[Any], str]) -> None:
        self._reach, self._secrets = reach, known_secrets()
        self._done: dict[int, tuple[object, str]] = {}  # holding a value keeps its id its own

    def __call__(self, root: object) -> str:
        # A stack of our own, since data may be nested beyond Python's limit on recursion.
        result: list[str] = []
        stack: list[tuple[object, str, Iterator[Any], list[str]]] = [
            (None, "", iter([root]), result)
        ]
        while True:
            value, label, members, hashes = stack[-1]
            for member in members:
                if type(member) in _SCALARS:
                    hashes.append(
                        _flat(self._secrets.mask(member) if type(member) is str else member)
                    )
                elif id(member) in self._done:
                    hashes.append(self._done[id(member)][1])
                elif len(stack) < _MOST_LEVELS:
                    self._done[id(member)] = (member, f"cycle to level {len(stack)}")
                    inner_label, inner_members = self._split_safely(member)
                    stack.append((member, inner_label, iter(inner_members), []))
                    break
            else:
                stack.pop()
                if not stack:
                    return result[0]
                if label == "dict":
                    hashes = [
                        key + item for key, item in zip(hashes[::2], hashes[1::2], strict=True)
                    ]
                if label in ("dict", "set"):
                    hashes.sort()
                combined = digest(f"{label} {' '.join(hashes)}")
                self._done[id(value)] = (value, combined)
                stack[-1][3].append(combined)

    def _split_safely(self, value: Any) -> tuple[str, list[Any]]:
        try:
            return self._split(value)
        except Exception:  # it cannot be pickled, as a lock or a connection cannot
            with contextlib.suppress(Exception):
                if is_users(type(value)):
                    return "object", [type(value), object.__getstate__(value)]
            return f"opaque {type(value).__name__}", []

    def _split(self, value: Any) -> tuple[str, list[Any]]:
        """A label, and the values that this one consists of."""
        kind = type(value)
        if kind in (list, tuple):
            return _split_sequence(value)
        if kind in (set, frozenset):
            return ("sorted set", [sorted(value)]) if _can_sort(value) else ("set", list(value))
        if kind in (dict, MappingProxyType):
            if _can_sort(value):
                keys = sorted(value)
                return "sorted dict", [keys, [value[key] for key in keys]]
            return "dict", [half for item in value.items() for half in item]
        if isinstance(value, FunctionType | type | ModuleType) and is_users(value):
            return self._reach(value), []
        if (content := array_content(value)) is not None:
            return "array", content
        return _split_wrapper(value) or self._split_object(value)

    def _split_object(self, value: Any) -> tuple[str, list[Any]]:
        kind = type(value)
        if ignored := ignored_options(kind):
            names = value.__dataclass_fields__.keys() - ignored
            return "options", [kind, {name: getattr(value, name, None) for name in names}]
        if isinstance(value, PurePath):
            return f"path {value}", []
        if isinstance(value, np.random.Generator):
            seed: Any = value.bit_generator.seed_seq
            is_chosen = np.max(seed.entropy) < 2**64  # numpy draws 128 bits when given no seed
            return "generator", [seed.entropy] if is_chosen else []
        if _is_opaque(value):
            return "opaque", []
        if isinstance(value, set | frozenset):
            return "object", [kind, set(value), getattr(value, "__dict__", None)]
        reducer = copyreg.dispatch_table.get(kind)
        recipe: Any = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(recipe, str):  # a library's constant, such as np.tanh or torch.float32
            return recipe, []
        arguments, attributes, items, pairs = (recipe + (None,) * 3)[1:5]
        if type(attributes) is dict:
            attributes = {k: item for k, item in attributes.items() if not _is_cache(kind, k, item)}
        entries = list(pairs or ()) if isinstance(value, OrderedDict) else dict(pairs or ())
        return "object", [kind, arguments, attributes or {}, list(items or ()), entries]


def _split_sequence(items: list[Any] | tuple[Any, ...]) -> tuple[str, list[Any]]:
    """A long one goes in batches. A batch of scalars, or of rows of them, is hashed in one call."""
    if len(items) > _BATCH:
        return "batches", [items[start : start + _BATCH] for start in range(0, len(items), _BATCH)]
    level: Sequence[Any] = items
    for _ in range(3 if len(items) == _BATCH else 1):
        kinds = set(map(type, level))
        if kinds <= _SCALARS:
            return _flat(items), []
        if not kinds <= _SCALARS | {list, tuple}:
            break
        rows = [item for item in level if type(item) not in _SCALARS]
        if sum(map(len, rows)) > _BATCH**2:
            break
        level = list(itertools.chain.from_iterable(rows))
    return type(items).__name__, list(items)


def _can_sort(keys: Collection[Any]) -> bool:
    """Whether there are enough keys to hash in batches, and they have an order of their own."""
    return len(keys) >= _BATCH and set(map(type, keys)) in ({str}, {int})


def _split_wrapper(value: Any) -> tuple[str, list[Any]] | None:
    """A library's function, class or module, or its wrapping of the user's function."""
    if isinstance(value, ModuleType):
        return f"module {value.__name__}", []
    if callable(value) and (name := _library_name(value)):
        return name, []
    if isinstance(value, MethodType):
        return "method", [value.__func__, value.__self__]
    if isinstance(value, functools.partial | functools.partialmethod):
        return "partial", [value.func, value.args, value.keywords]
    if isinstance(value, property):
        return "property", [value.fget, value.fset]
    if isinstance(value, functools.cached_property):
        return "property", [value.func]
    if isinstance(value, staticmethod | classmethod):
        return type(value).__name__, [value.__func__]
    if isinstance(value, BuiltinFunctionType):
        return value.__name__, [value.__self__]
    attributes: Mapping[str, Any] = getattr(value, "__dict__", {})
    if "__wrapped__" in attributes and not isinstance(value, type) and not is_users(type(value)):
        return "wrapper", [attributes["__wrapped__"], attributes.get("registry")]
    if isinstance(value, FunctionType | type):
        cells = getattr(value, "__closure__", None) or ()
        return value.__name__, [cell.cell_contents for cell in cells]
    return None


def _library_name(value: Any) -> str | None:
    """The name under which a library offers this. An upgrade may move or decorate it."""
    path, name = getattr(value, "__module__", None), getattr(value, "__name__", None)
    if not isinstance(path, str) or not isinstance(name, str) or is_users(sys.modules.get(path)):
        return None
    is_offered = getattr(sys.modules.get(path), name, None) is value
    return f"{path.partition('.')[0]} {name}" if is_offered else None


def _is_opaque(value: object) -> bool:
    """Whether a value is machinery, or a stream whose position differs between processes."""
    kind = type(value)
    if isinstance(value, io.BytesIO | io.StringIO) or is_users(kind):
        return False
    if isinstance(value, (io.IOBase, Iterator, *RANDOM_STATES)):
        return True
    return bool(_MACHINERY.match(kind.__module__))


def _is_cache(kind: type, name: str, value: object) -> bool:
    """Whether an attribute is a cached property, a dict named as a cache, or a version."""
    is_named = _CACHE_NAME.search(name) and is_a(value, dict | None)
    is_cached = is_a(getattr(kind, name, None), functools.cached_property)
    return bool(is_named) or is_cached or name == "_sklearn_version"


def ignored_options(kind: type) -> set[str]:
    """For papertune's Options and its subclasses, the flags that do not affect a trial."""
    for base in getattr(kind, "__mro__", ()):
        if base.__name__ == "Options" and base.__module__.partition(".")[0] == "papertune":
            return set(getattr(base, "__dataclass_fields__", ())).difference(OPTIONS_THAT_COUNT)
    return set()


def _flat(value: Any) -> str:
    """Hash scalars. Version 2 of marshal is the last that takes no note of identity."""
    return hashlib.sha256(marshal.dumps(value, 2)).hexdigest()[:16]
