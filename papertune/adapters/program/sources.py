"""What a command and its scripts name, in any language. The rest is observed as trials run."""

import ast
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from os.path import isfile  # an argument may be too long for pathlib
from pathlib import Path

from papertune.spec.job import Input
from papertune.store.changes.fingerprint import file_hash, parse
from papertune.store.changes.observed import Note

_CODE_AND_CONFIGURATION = (
    *(".py", ".sh", ".bash", ".r", ".jl", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".lua"),
    *(".m", ".awk", ".tcl", ".java", ".go", ".jar"),
    *(".yaml", ".yml", ".toml", ".cfg", ".ini", ".gin", ".conf", ".jsonnet"),
)
_VARIABLE = re.compile(r"(?:\$\{?|(?i:env)\W{1,3}|\b(?=.{0,80}\)\)))([A-Z][A-Z0-9_]*)\b")
_OF_THE_SYSTEM = re.compile(r"/(proc|sys|dev|etc|usr/lib|usr/share)/|.*/s?bin/[^/.]+[\d.]*$")


def sources_of(command: Sequence[str]) -> dict[str, Input]:
    """The scripts and configuration among its arguments, and the modules that they import."""
    program = Path(shutil.which(command[0]) or command[0])
    is_installed = (program.parent.parent / "pyvenv.cfg").exists()
    is_in_project = Path.cwd() in program.absolute().parents and not is_installed
    files = [program] if is_in_project or ("/" in command[0] and _is_script(program)) else []
    for before, argument in pairwise(command):
        path = Path(argument.rpartition("=")[2])
        if _is_script(path) or re.match("--?config", argument if "=" in argument else before):
            files.append(path)
    waiting = [(path, path.parent) for path in files]
    for module in (name for flag, name in pairwise(command) if flag == "-m"):
        waiting += [(path, Path()) for path in _files_of(Path(), f"{module}.__main__")]
    found: dict[str, Input] = {}
    for path, root in waiting:
        if isfile(path) and (name := os.path.relpath(path)) not in found:  # noqa: PTH113
            found[name] = Input(name, file_hash(path))
            waiting += [(module, root) for module in _imported(path, root)]
    return dict(sorted(found.items()))


def calls_wandb(sources: Iterable[str]) -> bool:
    scripts = (Path(name).read_bytes() for name in sources if name.endswith(".py"))
    return any(re.search(rb"\b(import|from) [\w, ]*\bwandb\b", script) for script in scripts)


def mentioned_in(text: str, folder: Path, seen: set[Path]) -> Iterator[Note]:
    """The variables and files that a command names, or the scripts, other than Python, in it."""
    text = re.sub(r"(?m)(^|\s)#.*|>\s*\S+", " ", text)  # comments, and what it writes
    yield from (("variable", name) for name in _VARIABLE.findall(text))
    for word in dict.fromkeys(re.findall(r"[\w./*-]+", re.sub(r"\$\{?\w+\}?", " ", text))):
        for path in {Path.cwd() / word, Path.cwd() / folder / word.lstrip("/")} - seen:
            seen.add(path)
            if _OF_THE_SYSTEM.match(str(path)):
                continue
            if _is_script(path):
                yield "copied", f"@{os.path.normpath(path)}"
                if path.suffix not in (".py", ".jar"):
                    yield from mentioned_in(path.read_text(errors="ignore"), path.parent, seen)
            elif "*." in path.name or "/*" in word:
                yield "listed", f"@{path.parent}"
            elif isfile(path) and not path.resolve().is_relative_to(Path.cwd()):  # noqa: PTH113
                yield "like", os.path.normpath(path)


def _imported(path: Path, root: Path) -> Iterator[Path]:
    for node in ast.walk(parse(path.read_bytes() if path.suffix == ".py" else "")):
        level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            start = path.absolute().parents[level - 1] if level else root
            yield from _files_of(start, f"{package}.{alias.name}")


def _files_of(folder: Path, dotted_name: str) -> Iterator[Path]:
    """What importing it would run, if they exist."""
    for part in filter(None, dotted_name.split(".")):
        yield from (folder / f"{part}.py", folder / part / "__init__.py")
        folder /= part


def _is_script(path: Path) -> bool:
    if not isfile(path) or not os.access(path, os.R_OK):  # noqa: PTH113
        return False
    with path.open("rb") as file:
        return path.suffix.lower() in _CODE_AND_CONFIGURATION or file.read(2) == b"#!"
