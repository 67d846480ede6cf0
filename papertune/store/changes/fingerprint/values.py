"""Hashes any value by its content. Pickles will not do: they vary with set order and identity."""

import contextlib
import copyreg
import hashlib
import io
import marshal
import random
import re
import sys
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import PurePath
from types import FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np

from papertune.spec.flags.options import Options
from papertune.spec.secrets import known_secrets
from papertune.store.changes.fingerprint.arrays import array_content
from papertune.store.changes.fingerprint.files import is_a, is_users

RANDOM_STATES = (random.Random, np.random.RandomState)
IGNORED_OPTIONS = Options.__dataclass_fields__.keys() - {"data", "vectors", "limit"}
_SCALARS = {type(None), bool, int, float, complex, str, bytes}
_CACHE_NAME = re.compile(r"(^|_)(cache|memo)$", re.IGNORECASE)
_BATCH = 1000
_MOST_LEVELS = 200_000  # an object could make up new members without end
_MACHINERY = re.compile(  # objects of these packages hold nothing that a result depends on
    r"(papertune|logging|threading|multiprocessing|concurrent|queue|asyncio|os|tempfile|weakref"
    r"|typing|IPython|ray|tqdm|rich|loguru|filelock|matplotlib|wandb|mlflow|tensorboardX"
    r"|torch\.utils\.tensorboard)\b"
)
Split = tuple[str, Sequence[Any]]  # a label, and the values that a value consists of


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


class Hasher:
    """Hashes values, without their secrets. The user's code stands as what `reach` calls it."""

    def __init__(self, reach: Callable[[Any], str]) -> None:
        self._reach, self._mask = reach, known_secrets().mask
        self._done: dict[int, tuple[object, str]] = {}  # holding a value keeps its id its own

    def __call__(self, root: object) -> str:
        # A stack of our own, since data may be nested beyond Python's limit on recursion.
        stack: list[tuple[object, str, Iterator[Any], list[str]]] = [(None, "", iter([root]), [])]
        while True:
            value, label, members, hashes = stack[-1]
            for member in members:
                if type(member) in _SCALARS:
                    hashes.append(_flat(self._mask(member) if type(member) is str else member))
                elif id(member) in self._done:
                    hashes.append(self._done[id(member)][1])
                elif len(stack) < _MOST_LEVELS:
                    self._done[id(member)] = (member, f"cycle to level {len(stack)}")
                    inner_label, inner_members = self._split(member)
                    stack.append((member, inner_label, iter(inner_members), []))
                    break
            else:
                stack.pop()
                if not stack:
                    return hashes[0]
                if label == "dict":
                    hashes = list(map(str.__add__, hashes[::2], hashes[1::2]))
                text = " ".join(sorted(hashes) if label in ("dict", "set") else hashes)
                self._done[id(value)] = (value, digest(f"{label} {text}"))
                stack[-1][3].append(self._done[id(value)][1])

    def _split(self, value: Any) -> Split:
        with contextlib.suppress(Exception):
            if type(value) in (list, tuple, set, frozenset, dict, MappingProxyType):
                return _split_container(value)
            if is_users(value):
                return self._reach(value), []
            if (content := array_content(value)) is not None:
                return "array", content
            return _split_callable(value) or _split_object(value)
        with contextlib.suppress(Exception):  # it cannot be pickled, as a lock cannot
            if is_users(type(value)):
                return "object", [type(value), object.__getstate__(value)]
        return f"opaque {type(value).__name__}", []


def _split_container(items: Any) -> Split:
    """A long one goes in batches. A batch of scalars, or of rows of them, is hashed in one call."""
    if not isinstance(items, list | tuple):
        kind = "set" if isinstance(items, set | frozenset) else "dict"
        if len(items) < _BATCH or set(map(type, items)) not in ({str}, {int}):
            return kind, [*items] if kind == "set" else [x for pair in items.items() for x in pair]
        keys = sorted(items)
        return f"sorted {kind}", [keys] if kind == "set" else [keys, [items[key] for key in keys]]
    if len(items) > _BATCH:
        return "batches", [items[start : start + _BATCH] for start in range(0, len(items), _BATCH)]
    level: Sequence[Any] = items
    for _ in range(3 if len(items) == _BATCH else 1):
        if (kinds := set(map(type, level))) <= _SCALARS:
            return _flat(items), []
        rows = [item for item in level if type(item) not in _SCALARS]
        if not kinds <= _SCALARS | {list, tuple} or sum(map(len, rows)) > _BATCH**2:
            break
        level = [item for row in rows for item in row]
    return type(items).__name__, items


def _split_callable(value: Any) -> Split | None:
    """A library's function, class or module, or its wrapping of the user's function."""
    if isinstance(value, ModuleType):
        return f"module {value.__name__}", []
    if isinstance(value, MethodType | staticmethod | classmethod | property):
        return "method", [getattr(value, n, None) for n in ("__func__", "__self__", "fget", "fset")]
    if not callable(value) or is_users(type(value)):
        return None
    home, name = sys.modules.get(getattr(value, "__module__", "")), getattr(value, "__name__", "")
    if home and not is_users(home) and getattr(home, name, None) is value:
        return f"{home.__name__.partition('.')[0]} {name}", []  # an upgrade may move it
    if "__wrapped__" in getattr(value, "__dict__", {}) and not isinstance(value, type):
        return "wrapper", [value.__wrapped__, vars(value).get("registry")]
    if isinstance(value, FunctionType | type):
        return name, [cell.cell_contents for cell in getattr(value, "__closure__", None) or ()]
    return None


def _split_object(value: Any) -> Split:
    kind = type(value)
    if isinstance(value, Options):
        return "options", [kind, {k: v for k, v in vars(value).items() if k not in IGNORED_OPTIONS}]
    if isinstance(value, PurePath):
        return f"path {value}", []
    if isinstance(value, np.random.Generator):  # numpy draws 128 bits when it is given no seed
        entropy = value.bit_generator.seed_seq.entropy  # type: ignore[attr-defined]
        return "generator", [entropy] if np.max(entropy) < 2**64 else []
    is_stream = isinstance(value, (io.IOBase, Iterator, *RANDOM_STATES))
    has_content = isinstance(value, io.BytesIO | io.StringIO) or is_users(kind)
    if (is_stream or _MACHINERY.match(kind.__module__)) and not has_content:
        return "opaque", []
    if isinstance(value, set | frozenset):
        return "object", [kind, set(value), getattr(value, "__dict__", None)]
    reducer = copyreg.dispatch_table.get(kind)
    recipe: Any = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(recipe, str):  # a library's constant, such as torch.float32
        return recipe, []
    arguments, attributes, items, pairs = (recipe + (None,) * 3)[1:5]
    if type(attributes) is dict:
        attributes = {k: v for k, v in attributes.items() if not _is_cache(kind, k, v)}
    entries = list(pairs or ()) if isinstance(value, OrderedDict) else dict(pairs or ())
    return "object", [kind, arguments, attributes or {}, list(items or ()), entries]


def _is_cache(kind: type, name: str, value: object) -> bool:
    """Whether an attribute is a cached property, a dict named as a cache, or a version."""
    is_named = bool(_CACHE_NAME.search(name)) and is_a(value, dict | None)
    return is_named or name == "_sklearn_version" or is_a(getattr(kind, name, 0), cached_property)


def _flat(value: Any) -> str:
    """Hash scalars. Version 2 of marshal is the last that takes no note of identity."""
    return hashlib.sha256(marshal.dumps(value, 2)).hexdigest()[:16]
