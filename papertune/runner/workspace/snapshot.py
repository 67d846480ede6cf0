"""The user's files as they were when the command began, and the kinds that are never copied.

All paths here are the user's own.
"""

import os
import stat
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

DATA_FOLDERS = ("data", "datasets")
BYTECODE = "__pycache__"
MARKS = ("manifest.json", "trials.jsonl", "pyvenv.cfg", "conda-meta")
"""The entries that `is_environment_or_run` goes by."""

_TOOLS = (".git", ".hg", ".svn", ".dvc", ".tox", ".nox", ".pixi", "node_modules", "site-packages")
_TOOL_CACHES = (".mypy_cache", ".ruff_cache", ".pytest_cache", ".hypothesis")
_SYSTEM = (
    *("bin", "boot", "dev", "etc", "lib", "lib32", "lib64", "nix"),
    *("proc", "run", "sbin", "snap", "sys", "System", "Library"),
)


class Folder(NamedTuple):
    """A folder of the mirror's own."""

    mtime_ns: int


class Copy(NamedTuple):
    """A file of the mirror's own. Its content lies at `offset` in the snapshot's pack."""

    offset: int
    size: int
    mode: int
    mtime_ns: int

    @classmethod
    def packed(cls, path: Path, pack: BinaryIO) -> "Copy | None":
        """Append the file to the pack. None if it cannot be read."""
        try:
            status, content = path.stat(), path.read_bytes()
        except OSError:
            return None
        offset = pack.tell()
        pack.write(content)
        return cls(offset, len(content), stat.S_IMODE(status.st_mode), status.st_mtime_ns)

    def unpack(self, pack: BinaryIO, target: Path) -> None:
        """With an access time so old that the next read will move it."""
        pack.seek(self.offset)
        with target.open("xb") as file:
            file.write(pack.read(self.size))
        target.chmod(self.mode)
        os.utime(target, ns=(0, self.mtime_ns))


class Alias(NamedTuple):
    """One of the user's own links. It leads to the mirror's counterpart of its target."""

    target: Path


class Link(NamedTuple):
    """A link out of the mirror, to the real file or folder.

    Attributes:
        why_uncopied: why it has no copy, if trials must not write to it; empty if they may.
        is_input: the results are likely to depend on it, so every node must have the same.
    """

    why_uncopied: str = ""
    is_input: bool = False


Entry = Folder | Copy | Alias | Link


@dataclass(frozen=True)
class Snapshot:
    """What a mirror holds.

    Attributes:
        start: the folder where the job started.
        entries: from the root of the file system down, each folder before what it holds.
        declared: the folders that `--shared` names, which need not exist yet.
        common: those, and the existing folders called data or datasets.
        may_download: whether there is a sign that trials will write to a common folder.
        taken_ns: when it was taken.
    """

    start: Path
    entries: dict[Path, Entry]
    declared: frozenset[Path]
    common: frozenset[Path]
    may_download: bool
    taken_ns: int


def is_data_folder(path: Path) -> bool:
    return path.name in DATA_FOLDERS and path.is_dir()


def belongs_to_a_tool(path: Path) -> bool:
    """By its name. The hidden folders of the user's home hold settings, keys and model caches."""
    name = path.name
    if name.startswith(".") and path.parent == Path.home().resolve():
        return True
    return name in _TOOLS or name in _TOOL_CACHES or is_of_the_system(path)


def is_of_the_system(path: Path) -> bool:
    return path.name in _SYSTEM and len(path.parts) == 2


def is_environment_or_run(names: Collection[str]) -> bool:
    """Whether a folder with these entries is a virtual environment, or a run folder."""
    is_run = "manifest.json" in names and "trials.jsonl" in names
    return is_run or "pyvenv.cfg" in names or "conda-meta" in names
