"""Paths in a trial's mirror of the user's files, and the paths that they stand for.

A mirror is a folder that holds the user's files under their whole absolute paths. During a trial
a variable names it, so the programs that the trial starts can find it too.
"""

import os
from collections.abc import Sequence
from pathlib import Path

MIRROR = "PAPERTUNE_MIRROR"
SCRIPT_SUFFIXES = (".py", ".sh", ".bash", ".R", ".r", ".jl", ".js", ".lua", ".pl", ".rb", ".m")


def users_path(path: str | Path) -> Path:
    """The path that this absolute one stands for. One outside the mirror stands for itself."""
    root = os.environ.get(MIRROR)
    if root and Path(path).is_relative_to(root):
        return "/" / Path(path).relative_to(root)
    return Path(path)


def without_mirror(text: str) -> str:
    """The text with the user's own paths, which outlast the trial."""
    root = os.environ.get(MIRROR)
    return text.replace(f"{root}/", "/") if root else text


def names_program(command: Sequence[str], position: int) -> bool:
    """Whether this argument is the program's path, or a script's."""
    argument = command[position]
    return argument.endswith(SCRIPT_SUFFIXES) or (position == 0 and "/" in argument)


def in_mirror(command: Sequence[str]) -> list[str]:
    """The command, running the mirror's copy of a script that it names by an absolute path."""
    root = os.environ.get(MIRROR)
    arguments = list(command)
    for position, argument in enumerate(command):
        if root and argument.startswith("/") and names_program(command, position):
            script = Path(argument).parent.resolve() / Path(argument).name
            if _has_copy(Path(root), script):
                arguments[position] = f"{root}{script}"
    return arguments


def _has_copy(root: Path, path: Path) -> bool:
    """No link out of the mirror is followed, since the trial would then seem to have used it."""
    place = root
    for name in path.parts[1:]:
        if place.is_symlink():
            return False
        place /= name
    return place.readlink().is_relative_to(root) if place.is_symlink() else place.is_file()
