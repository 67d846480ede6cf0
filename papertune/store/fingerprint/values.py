"""Hashes any value by its content. Pickles will not do: they vary with set order and identity."""

import copyreg
import functools
import hashlib
import io
import marshal
import re
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from pathlib import PurePath
from types import BuiltinFunctionType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np

from papertune.store.fingerprint.arrays import array_content
from papertune.store.fingerprint.files import is_users
from papertune.store.fingerprint.variables import Slot

OPTIONS_THAT_COUNT = ("data", "vectors", "limit")
_SCALARS = {type(None), bool, int, float, complex, str, bytes}
_CACHE_NAME = re.compile(r"(^|_)(cache|memo)$", re.IGNORECASE)
_MOST_LEVELS = 1_000_000  # an object could make up new members without end
# Objects of these packages hold nothing that a result depends on.
_MACHINERY = {"papertune", "logging", "threading", "multiprocessing", "concurrent", "queue", "os"}
_MACHINERY |= {"asyncio", "tempfile", "weakref", "random", "IPython", "ray", "tqdm", "rich"}
_MACHINERY |= {"wandb", "mlflow", "loguru", "filelock", "tensorboardX", "matplotlib", "typing"}


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


class Hasher:
    """Hashes values, leaving out `state`. The user's code stands as what `reach` calls it."""

    def __init__(self, reach: Callable[[Any], str], state: set[Slot]) -> None:
        self._reach, self._state = reach, state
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
                    hashes.append(_flat(member))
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
            if is_users(type(value)):
                return "object", [type(value), object.__getstate__(value)]
            return f"opaque {type(value).__name__}", []

    def _split(self, value: Any) -> tuple[str, list[Any]]:
        """A label, and the values that this one consists of."""
        kind = type(value)
        if (id(value), ...) in self._state:
            return "state", []
        if kind in (list, tuple):
            if _SCALARS.issuperset(map(type, value)):
                return _flat(value), []
            return kind.__name__, list(value)
        if kind in (set, frozenset):
            return "set", list(value)
        if kind in (dict, MappingProxyType):
            items = [item for item in value.items() if (id(value), item[0]) not in self._state]
            return "dict", [half for item in items for half in item]
        if isinstance(value, FunctionType | type | ModuleType) and is_users(value):
            return self._reach(value), []
        if (content := array_content(value)) is not None:
            return "array", content
        return _split_wrapper(value) or self._split_object(value)

    def _split_object(self, value: Any) -> tuple[str, list[Any]]:
        kind = type(value)
        if ignored := ignored_options(kind):
            fields = {name: item for name, item in vars(value).items() if name not in ignored}
            return "options", [kind, fields]
        if isinstance(value, PurePath):
            return f"path {value}", []
        if isinstance(value, np.random.Generator):
            seed: Any = value.bit_generator.seed_seq
            is_chosen = np.max(seed.entropy) < 2**64  # numpy draws 128 bits when given no seed
            return "generator", [seed.entropy] if is_chosen else []
        if is_opaque(value):
            return "opaque", []
        if isinstance(value, set | frozenset):
            return "object", [kind, set(value), getattr(value, "__dict__", None)]
        reducer = copyreg.dispatch_table.get(kind)
        recipe = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(recipe, str):  # a library's constant, such as np.tanh or torch.float32
            return recipe, []
        _, arguments, attributes, items, pairs, *_ = *recipe, None, None, None
        if type(attributes) is dict:
            attributes = {
                name: item
                for name, item in attributes.items()
                if (id(attributes), name) not in self._state and not is_cache(kind, name, item)
            }
        entries = list(pairs or ()) if isinstance(value, OrderedDict) else dict(pairs or ())
        return "object", [kind, arguments, attributes or {}, list(items or ()), entries]


def _split_wrapper(value: Any) -> tuple[str, list[Any]] | None:
    """A library's function, class or module, or its wrapping of the user's function."""
    if isinstance(value, ModuleType):
        return f"module {value.__name__}", []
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
        package = str(value.__module__).partition(".")[0]
        cells = getattr(value, "__closure__", None) if package != "papertune" else None
        return f"{package} {value.__name__}", [cell.cell_contents for cell in cells or ()]
    return None


def is_opaque(value: object) -> bool:
    """Whether a value is machinery, or a stream whose position differs between processes."""
    kind = type(value)
    if isinstance(value, io.BytesIO | io.StringIO) or is_users(kind):
        return False
    if isinstance(value, io.IOBase | Iterator | np.random.RandomState):
        return True
    return kind.__module__.partition(".")[0] in _MACHINERY and not ignored_options(kind)


def is_cache(kind: type, name: object, value: object) -> bool:
    """Whether an attribute is a cached property, a dict named as a cache, or a version."""
    if not isinstance(name, str):
        return False
    if _CACHE_NAME.search(name) and isinstance(value, dict | None):
        return True
    is_cached = any(
        isinstance(vars(base).get(name), functools.cached_property) for base in kind.__mro__
    )
    return is_cached or name == "_sklearn_version"


def ignored_options(kind: type) -> set[str]:
    """For papertune's Options and its subclasses, the flags that do not affect a trial."""
    for base in kind.__mro__:
        if base.__name__ == "Options" and base.__module__.partition(".")[0] == "papertune":
            return set(getattr(base, "__dataclass_fields__", ())).difference(OPTIONS_THAT_COUNT)
    return set()


def _flat(value: Any) -> str:
    """Hash scalars. Version 2 of marshal is the last that takes no note of identity."""
    return hashlib.sha256(marshal.dumps(value, 2)).hexdigest()[:16]
