"""Tells the user's own code from Python's, a library's and papertune's."""

import functools
import os
import sys
import sysconfig
from pathlib import Path
from types import FunctionType, ModuleType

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


def is_users(value: object) -> bool:
    """Whether a function, class or module is the user's own. No other value is."""
    if isinstance(value, FunctionType):
        if value.__code__.co_qualname.startswith("__create_fn__"):  # written by @dataclass
            return False
        if value.__code__.co_filename.startswith("<"):
            return _is_users_module(value.__globals__.get("__name__", "__main__"))
        return is_users_file(value.__code__.co_filename)
    if isinstance(value, type):
        methods = [member for member in vars(value).values() if isinstance(member, FunctionType)]
        if value.__module__ == "builtins":  # as is a class made by exec in an empty namespace
            return any(map(is_users, methods))
        return _is_users_module(value.__module__)
    return isinstance(value, ModuleType) and _is_users_module(value.__name__)


def _is_users_module(name: str) -> bool:
    package = name.partition(".")[0]
    if package == "__main__":
        return True
    if package in sys.builtin_module_names or package.startswith("namedtuple_"):
        return False
    namespace = getattr(sys.modules.get(name) or sys.modules.get(package), "__dict__", {})
    places = [namespace["__file__"]] if namespace.get("__file__") else namespace.get("__path__", [])
    return all(map(is_users_file, places))
