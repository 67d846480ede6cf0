"""The files that a command's results depend on, as far as its arguments show them.

Scripts and configuration count. Other files do not, since a data file cannot be told from one
that the program writes.
"""

import ast
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from papertune.spec.job import Input
from papertune.store.fingerprint import describe_module

_CODE_AND_CONFIGURATION = (
    *(".py", ".sh", ".bash", ".r", ".jl", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".lua"),
    *(".m", ".awk", ".tcl", ".java", ".go", ".jar"),
    *(".yaml", ".yml", ".toml", ".cfg", ".ini", ".gin", ".conf", ".jsonnet"),
)


def sources_of(command: Sequence[str]) -> dict[str, Input]:
    """By path. A Python script brings the modules beside it that it imports."""
    found: dict[str, Input] = {}
    waiting = [(path, path.parent) for path in _named_files(command)]
    waiting += [(path, Path()) for path in _run_modules(command)]
    while waiting:
        path, root = waiting.pop()
        name = os.path.relpath(path)
        if name in found:
            continue
        if tree := _python_in(path):
            found[name] = Input.of(name, describe_module(tree).encode())
            waiting += [(module, root) for module in _imported(tree, path, root)]
        else:
            found[name] = Input.of(name)
    return dict(sorted(found.items()))


def _named_files(command: Sequence[str]) -> Iterator[Path]:
    program = Path(shutil.which(command[0]) or command[0])
    is_given_by_path = "/" in command[0] and _has_shebang(program)
    if is_given_by_path or (_is_file(program) and _is_in_project(program)):
        yield program
    for place, argument in enumerate(command[1:]):
        path = Path(argument.rpartition("=")[2])
        is_script = path.suffix.lower() in _CODE_AND_CONFIGURATION or _has_shebang(path)
        flag = argument if "=" in argument else command[place]
        is_configuration = re.match("--?config", flag)
        if _is_file(path) and (is_script or is_configuration):
            yield path


def _run_modules(command: Sequence[str]) -> Iterator[Path]:
    for flag, module in pairwise(command):
        if flag == "-m" and all(part.isidentifier() for part in module.split(".")):
            yield from _files_of(Path(), [*module.split("."), "__main__"])


def _imported(tree: ast.Module, path: Path, root: Path) -> Iterator[Path]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _files_of(root, alias.name.split("."))
        elif isinstance(node, ast.ImportFrom):
            start = path.absolute().parents[node.level - 1] if node.level else root
            package = node.module.split(".") if node.module else []
            for alias in node.names:
                yield from _files_of(start, [*package, alias.name])


def _files_of(folder: Path, parts: Sequence[str]) -> Iterator[Path]:
    """What importing this dotted name would run, of the files in the folder."""
    for part in parts:
        yield from filter(_is_file, [folder / f"{part}.py", folder / part / "__init__.py"])
        folder /= part


def _python_in(path: Path) -> ast.Module | None:
    try:
        return ast.parse(path.read_bytes()) if path.suffix == ".py" else None
    except (SyntaxError, ValueError):  # it is for another version, or its trials will say so
        return None


def _is_in_project(path: Path) -> bool:
    """Below the working directory, and not a program of a virtual environment there."""
    path = path.absolute()
    return Path.cwd() in path.parents and not (path.parent.parent / "pyvenv.cfg").exists()


def _has_shebang(path: Path) -> bool:
    if not _is_file(path):
        return False
    with path.open("rb") as file:
        return file.read(2) == b"#!"


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 (an argument may be too long for a path)
