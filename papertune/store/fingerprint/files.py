"""Tells the user's own code from Python's, a library's and papertune's."""

import functools
import inspect
import os
import sys
import sysconfig
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

_MADE_AT_RUN_TIME = 1 << 9  # Py_TPFLAGS_HEAPTYPE
_PAPERTUNE = Path(__file__).resolve().parents[2]
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()


@functools.lru_cache(maxsize=4096)
def is_users_file(path: str | os.PathLike[str]) -> bool:
    """Whether a source file is the user's own. A notebook's cell and an editable install are.

    >>> is_users_file("train.py"), is_users_file("<stdin>"), is_users_file(os.__file__)
    (True, True, False)
    """
    name = os.fspath(path)
    if name.startswith("<"):
        return name.startswith(("<string>", "<stdin", "<ipython", "<python-input", "<console"))
    if name.endswith((".pyx", ".pxi", ".pxd")):  # compiled libraries give these as relative paths
        return False
    file = Path(os.path.realpath(name))
    if {"site-packages", "dist-packages"} & {*file.parts, *Path(name).parts}:
        return False
    return not (file.is_relative_to(_PAPERTUNE) or file.is_relative_to(_STANDARD_LIBRARY))


def is_a(value: object, kinds: Any) -> bool:
    """`isinstance`, without asking the value for its `__class__`, at which a proxy may raise."""
    return issubclass(type(value), kinds)


def is_users(value: Any) -> bool:
    """Whether a function, class or module is the user's own. No other value is."""
    if is_a(value, FunctionType):
        if value.__code__.co_qualname.startswith("__create_fn__"):  # written by @dataclass
            return False
        if value.__code__.co_filename.startswith("<"):
            return _is_users_module(value.__globals__.get("__name__", "__main__"))
        return is_users_file(value.__code__.co_filename)
    if is_a(value, type):
        if value.__module__ == "builtins":  # as is a class made by exec in an empty namespace
            return bool(value.__flags__ & _MADE_AT_RUN_TIME)
        return _is_users_module(str(value.__module__))
    return is_a(value, ModuleType) and _is_users_module(value.__name__)


def unwrapped(value: Any) -> Any:
    """The function inside its decorators. Any other value is returned as it is."""
    try:
        return inspect.unwrap(value) if callable(value) else value
    except Exception:
        return value


def _is_users_module(name: str) -> bool:
    package = name.partition(".")[0]
    if package == "__main__":
        return True
    if package in sys.builtin_module_names or package.startswith("namedtuple_"):
        return False
    namespace = getattr(sys.modules.get(name) or sys.modules.get(package), "__dict__", {})
    places = [namespace["__file__"]] if namespace.get("__file__") else namespace.get("__path__", [])
    return all(map(is_users_file, places))
