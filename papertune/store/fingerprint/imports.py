"""Follows the imports inside functions by reading the modules, so that none is run.

A module is read whether or not it is loaded, so the result does not depend on what has run so far.
"""

import ast
import importlib.util
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder
from types import CodeType

from papertune.store.fingerprint import bytecode, source
from papertune.store.fingerprint.files import is_users_file

Path = tuple[str, ...]
"""A dotted name, such as ("model", "build")."""


def imported_paths(code: CodeType, package: str) -> set[Path]:
    """What the code takes from the modules that it imports itself."""
    aliases = list(_aliases(code, package))
    paths = [use.path for use in bytecode.uses(code) if use.action != "assign"] if aliases else []
    return {target + path[1:] for name, target in aliases for path in paths if path[0] == name}


def describe_imported(paths: set[Path]) -> Iterator[tuple[str, str]]:
    """The name and description of each statement of the user's that the paths lead to."""
    pending, seen = list(paths), set()
    while pending:
        path = pending.pop()
        if path in seen or len(path) > _LONGEST_PATH:
            continue
        seen.add(path)
        spec, length = _find(path)
        if spec is None or not spec.has_location or not is_users_file(spec.origin or ""):
            continue
        module, members = path[:length], path[length:]
        package = ".".join(module if spec.submodule_search_locations else module[:-1])
        file = source.read(spec.origin or "")
        if not members:  # the module is handed on whole
            pending += [(*module, name) for name in file.bindings]
            continue
        for star in file.bindings.get("*", []):
            pending += [
                target[:-1] + members for _, target in _aliases(source.compiled(star), package)
            ]
        for statement in file.statements_behind(members[0]):
            code = source.compiled(statement)
            for name, target in _aliases(code, package):
                if name == members[0]:
                    pending.append(target + members[1:])
            if isinstance(statement, ast.Import | ast.ImportFrom):
                names = [target for name, target in _aliases(code, package) if name == members[0]]
                yield f"import {'.'.join(path[: length + 1])}", repr(names)
                continue
            pending += imported_paths(code, package)
            pending += [module + use.path for use in bytecode.uses(code) if use.is_global]
            kind = _KINDS.get(type(statement), "variable")
            yield f"{kind} {'.'.join(path[: length + 1])}", source.describe(statement)


_LONGEST_PATH = 20  # modules that import each other could lengthen one without end
_KINDS = {ast.FunctionDef: "function", ast.AsyncFunctionDef: "function", ast.ClassDef: "class"}


def _aliases(code: CodeType, package: str) -> Iterator[tuple[str, Path]]:
    """Each name that an import binds, with the dotted name that it stands for."""
    for block in bytecode.nested(code):
        steps = bytecode.instructions(block)
        module: Path = ()
        for index, step in enumerate(steps):
            if step.opname == "IMPORT_NAME":
                level, taken = steps[index - 2].argval, steps[index - 1].argval
                parents = package.rsplit(".", level - 1)[0] if level else ""
                module = tuple(part for part in f"{parents}.{step.argval}".split(".") if part)
                if taken == ("*",):
                    yield "*", (*module, "*")
            if step.opname.startswith("STORE") and steps[index - 1].opname.startswith("IMPORT"):
                name = step.argval
                if taken:  # from a import b
                    yield name, (*module, steps[index - 1].argval)
                elif steps[index - 1].opname == "IMPORT_FROM":  # import a.b as c
                    yield name, module
                else:  # import a.b
                    yield name, module[:1]


def _find(path: Path) -> tuple[ModuleSpec | None, int]:
    """The innermost module on the path, and how many of the path's names lead to it."""
    try:
        spec = importlib.util.find_spec(path[0])
    except (ImportError, ValueError, IndexError):
        return None, 0
    for length, name in enumerate(path[1:], start=1):
        folders = list(spec.submodule_search_locations or []) if spec else []
        inner = PathFinder.find_spec(name, folders)
        if inner is None:
            return spec, length
        spec = inner
    return spec, len(path)
