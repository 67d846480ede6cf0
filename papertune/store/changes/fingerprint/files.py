"""Tells the user's own code from Python's, a library's and papertune's."""

import functools
import inspect
import os
import sys
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

_MADE_AT_RUN_TIME = 1 << 9  # Py_TPFLAGS_HEAPTYPE
_NOT_THE_USERS = (Path(__file__).resolve().parents[3], Path(os.__file__).resolve().parent)


@functools.lru_cache(maxsize=4096)
def is_users_file(path: str | os.PathLike[str]) -> bool:
    """Whether a source file is the user's own. A notebook's cell and an editable install are."""
    name, file = os.fspath(path), Path(os.path.realpath(path))
    if name.startswith("<"):
        return name.startswith(("<string>", "<stdin", "<ipython", "<python-input", "<console"))
    is_installed = {"site-packages", "dist-packages"} & {*file.parts, *Path(name).parts}
    is_compiled = name.endswith((".pyx", ".pxi", ".pxd"))  # libraries give these as relative paths
    return not (is_installed or is_compiled or any(map(file.is_relative_to, _NOT_THE_USERS)))


def is_a(value: object, kinds: Any) -> bool:
    """`isinstance`, without asking the value for its `__class__`, at which a proxy may raise."""
    return issubclass(type(value), kinds)


def is_users(value: Any) -> bool:
    """Whether a function, class or module is the user's own. No other value is."""
    if is_a(value, FunctionType) and value.__code__.co_filename.startswith("<"):
        is_by_dataclass = value.__code__.co_qualname.startswith("__create_fn__")
        return not is_by_dataclass and _is_users(value.__globals__.get("__name__", "__main__"))
    if is_a(value, FunctionType):
        return is_users_file(value.__code__.co_filename)
    if is_a(value, type) and value.__module__ == "builtins":  # as is one that exec has made
        return bool(value.__flags__ & _MADE_AT_RUN_TIME)
    if is_a(value, type):
        return _is_users(str(value.__module__))
    return is_a(value, ModuleType) and _is_users(value.__name__)


def unwrapped(value: Any) -> Any:
    """The function inside its decorators. Any other value is returned as it is."""
    try:
        return inspect.unwrap(value) if callable(value) else value
    except Exception:
        return value


def _is_users(module: str) -> bool:
    package = module.partition(".")[0]
    if package in ("__main__", *sys.builtin_module_names) or package.startswith("namedtuple_"):
        return package == "__main__"
    namespace = getattr(sys.modules.get(module) or sys.modules.get(package), "__dict__", {})
    places = [namespace["__file__"]] if namespace.get("__file__") else namespace.get("__path__", [])
    return all(map(is_users_file, places))
