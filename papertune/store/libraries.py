"""Which installed libraries some code uses, and their versions."""

import re
import sys
from collections.abc import Iterable
from functools import cache
from importlib import metadata

from papertune.store.changes.observed import notes_in

_TOP_MODULE = re.compile(r"^(\w+)(?:/__init__)?\.py,", re.MULTILINE)


def versions_of(modules: Iterable[str], folder: str | None = None) -> dict[str, str]:
    """The libraries that these modules belong to, by the names that pip knows.

    Args:
        folder: the site-packages of another Python, if the modules are its own.

    >>> list(versions_of(["json", "yaml.parser"]))
    ['PyYAML']
    """
    packages = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names
    libraries = [_installed(folder)[package] for package in packages & _installed(folder).keys()]
    return dict(sorted(map(_name_and_version, libraries)))


def program_libraries(journal: bytes) -> dict[str, str]:
    """Those that a trial's program imported, and its Python; none if it is no Python program."""
    found = {}
    for kind, name in notes_in(journal):
        if kind == "python":
            found["python"] = name
        elif kind == "library":
            folder, _, module = name.rpartition("/")
            found |= versions_of([module], folder)
    return dict(sorted(found.items()))


@cache
def _installed(folder: str | None) -> dict[str, metadata.Distribution]:
    """`metadata.packages_distributions` does the same, but would cost each worker half a second."""
    found: dict[str, metadata.Distribution] = {}
    for library in metadata.distributions(path=[folder] if folder else sys.path):
        for package in _TOP_MODULE.findall(library.read_text("RECORD") or ""):
            found.setdefault(package, library)
    return found


@cache
def _name_and_version(library: metadata.Distribution) -> tuple[str, str]:
    return library.name, library.version
