"""Gathering the Python code that a cluster's nodes may lack.

Nodes need only the installed libraries. They are sent papertune, every other module that was
imported from outside those libraries, and whatever the script could still import from its folder.
"""

import os
import shutil
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from papertune.spec.errors import InputError

MOST_BYTES = 50_000_000


def stage_code(staging: Path) -> list[Path]:
    """Copy the .py files into `staging`, and return the modules and packages that are there."""
    size = 0
    for root in _roots():
        for source in _python_files(root):
            target = staging / source.relative_to(root.parent)
            if target.exists():  # of a namespace package's folders, the first wins
                continue
            if (size := size + source.stat().st_size) > MOST_BYTES:
                raise InputError(
                    f"{root.parent}: holds over {MOST_BYTES // 10**6} MB of Python code to send "
                    "to the cluster. Move the script, with what it imports, to a folder of its own"
                )
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
    return sorted(staging.iterdir())


def _script_folder() -> Path | None:
    """The folder of the running script, or a notebook's; None for an installed command."""
    script = getattr(sys.modules["__main__"], "__file__", None)
    if script is None:
        return Path.cwd()
    return Path(script).resolve().parent if script.endswith(".py") else None


def _roots() -> list[Path]:
    """The file or folders of each top-level module to send."""
    installed = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    libraries = [Path(place).resolve() for place in installed]
    own = {"papertune"}
    with suppress(metadata.PackageNotFoundError):
        own |= {file.parts[0] for file in metadata.files("papertune") or ()}
    imported = {
        name: [
            place
            for place in map(Path.resolve, _places(name))
            if name in own or not any(map(place.is_relative_to, libraries))
        ]
        for name in list(sys.modules)
        if name.isidentifier() and not name.startswith("__")
    }
    roots = [p for name, places in imported.items() for p in places if p.stem == name]
    folder = _script_folder()
    if folder and not any(map(folder.is_relative_to, [*roots, *libraries])):
        roots += [
            path
            for path in sorted(folder.iterdir())
            if path.stem.isidentifier() and path.stem not in imported
            if path.suffix == ".py" or (path.is_dir() and any(path.glob("*.py")))
        ]
    return [root for root in roots if not _is_compiled(root)]


def _places(name: str) -> list[Path]:
    spec = getattr(sys.modules[name], "__spec__", None)
    if spec is None:
        return []
    files = [spec.origin] if spec.has_location else []
    return list(map(Path, spec.submodule_search_locations or files))


def _walk(root: Path) -> Iterator[Path]:
    """A module's file, or the files of a package and of the folders in it that can be imported."""
    if root.is_file():
        yield root
    for folder, children, files in os.walk(root):
        children[:] = [
            name
            for name in children
            if name.isidentifier() and not Path(folder, name, "pyvenv.cfg").exists()
        ]
        yield from (Path(folder, name) for name in files)


def _python_files(root: Path) -> Iterator[Path]:
    return (path for path in _walk(root) if path.suffix == ".py" and path.is_file())


def _is_compiled(root: Path) -> bool:
    """Such a package must be installed on the nodes; half a copy would hide it there."""
    return any(path.name.endswith(tuple(EXTENSION_SUFFIXES)) for path in _walk(root))
