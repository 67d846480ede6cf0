"""Deciding what a mirror copies, and what it links.

Every folder above the start folder is mirrored, so that `..` leads where it should. Their other
entries are links, unless the user's code mentions them.
"""

import heapq
import os
import re
import stat
import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from papertune.runner.workspace.snapshot import (
    BYTECODE,
    Alias,
    Copy,
    Entry,
    Folder,
    Link,
    Snapshot,
    belongs_to_a_tool,
    is_data_folder,
    is_environment_or_run,
)
from papertune.store.changes.mirrored import SCRIPT_SUFFIXES, names_program

LARGEST_FILE = 100_000_000
MOST_BYTES = 500_000_000
MOST_ENTRIES = 10_000

_TOO_LARGE = Link(f"it is larger than {LARGEST_FILE // 10**6} MB", is_input=True)
_TOO_MUCH = Link(f"at most {MOST_BYTES // 10**6} MB are copied in all", is_input=True)
_TOO_MANY = Link(f"at most {MOST_ENTRIES:,} files and folders are copied", is_input=True)
_OUTSIDE = Link("it lies outside the folder where the job started")
_UNREADABLE = Link("it could not be read")
_COMMON = Link(is_input=True)
_TOOL = Link()
_LEVELS_OF_NEIGHBOURS = 3
_SUFFIXES = (*SCRIPT_SUFFIXES, ".yaml", ".yml", ".toml", ".json", ".cfg", ".ini", ".ipynb")
_BYTES_OF_A_FILE = 200_000
_BYTES_IN_ALL = 3_000_000

_NAME = re.compile(r"""(?:\.\./|["'}]/?|\$\w+/|import |from )(?=(\w[\w.-]*))""")
_NAME_ABOVE = re.compile(r"\.\./(\w[\w.-]*)")
_DATA_PATH = re.compile(r"""data(?:sets)?(?:["'/]|$)""", re.MULTILINE)


def take_snapshot(
    start: Path,
    pack: BinaryIO,
    *,
    declared: Collection[Path],
    run_folder: Path,
    commands: Sequence[Sequence[str]] = (),
    texts: Sequence[str] = (),
) -> Snapshot:
    """Append the copies' content to `pack`. All paths must be resolved.

    Args:
        declared: the folders that `--shared` names.
        run_folder: left out, since the mirrors themselves lie in it.
        commands: of the objectives that run a program.
        texts: whatever else may hold a path, such as the values of parameters.
    """
    taken_ns = time.time_ns()
    survey = _Survey(start, frozenset(declared), run_folder)
    programs = dict.fromkeys(
        argument
        for command in commands
        for position, argument in enumerate(command)
        if names_program(command, position)
    )
    scripts = [Path(name).resolve() for name in programs if os.path.isfile(name)]  # noqa: PTH113
    mentions = _Mentions()
    mentions.add("\n".join([*dict.fromkeys(chain(*commands)), *texts]))
    mentions.read(scripts)
    survey.include_start()
    for script in scripts:
        survey.include_script(script)
    survey.open_folders()
    mentions.read(sorted(filter(_is_code, survey.files), key=lambda path: len(path.parts)))
    survey.include_neighbours(mentions)
    survey.open_folders()
    survey.copy_files(pack)
    common = {path for path, entry in survey.entries.items() if entry is _COMMON} | {*declared}
    return Snapshot(
        start=start,
        entries=survey.entries,
        declared=frozenset(declared),
        common=frozenset(common),
        may_download=bool(common) or mentions.has_data_path,
        taken_ns=taken_ns,
    )


def _is_code(path: Path) -> bool:
    """A script or a configuration."""
    return path.name.endswith(_SUFFIXES) or path.name == "Makefile"


class _Mentions:
    """The names that the user's code mentions.

    They decide only what is worth preparing: which neighbours of the start folder are copied, and
    whether the first trial goes alone. A write to a neighbour that they miss is still noticed.

    Attributes:
        has_data_path: whether anything is written like a path to data or datasets.
    """

    def __init__(self) -> None:
        self._names: set[str] = set()
        self._names_above: set[str] = set()
        self.has_data_path = False
        self._bytes_left = _BYTES_IN_ALL

    def __contains__(self, path: Path) -> bool:
        """Whether its name is imported, or is written like the start of a path.

        Code names /tmp or /home for their absolute paths, so those count only after `../`.
        """
        return path.name in (self._names_above if len(path.parts) == 2 else self._names)

    def add(self, text: str) -> None:
        names = set(_NAME.findall(text))
        self._names |= names | {name.partition(".")[0] for name in names}
        self._names_above |= set(_NAME_ABOVE.findall(text))
        self.has_data_path = self.has_data_path or bool(_DATA_PATH.search(text))

    def read(self, paths: Iterable[Path]) -> None:
        """The earlier ones first."""
        for path in paths:
            if self._bytes_left <= 0:
                return
            with suppress(OSError), path.open("rb") as file:
                content = file.read(_BYTES_OF_A_FILE)
                self._bytes_left -= len(content)
                self.add(content.decode(errors="replace"))


class _Survey:
    """Every entry begins as a link, and becomes the mirror's own if there is room for it.

    Attributes:
        files: the size of each file that is to be copied.
    """

    def __init__(self, start: Path, declared: frozenset[Path], run_folder: Path) -> None:
        self._start, self._declared, self._run_folder = start, declared, run_folder
        self.entries: dict[Path, Entry] = {}
        self.files: dict[Path, int] = {}
        self._children: dict[Path, list[Path]] = {}
        self._waiting: list[tuple[int, Path, list[str]]] = []
        self._closed: dict[Path, Link] = {}
        self._script_folders: set[Path] = set()
        self._room = MOST_ENTRIES

    def include_start(self) -> None:
        for folder in (*reversed(self._start.parents), self._start):
            self._open(folder, _names_in(folder, most=None))
        for path in self._children[self._start]:
            self._include(path)

    def include_script(self, script: Path) -> None:
        """With the code beside it, which it may import."""
        if self._open_way_to(script):
            return
        self._include(script)
        if script.parent not in self._script_folders and _is_code(script):
            self._script_folders.add(script.parent)
            for path in filter(_is_code, self._children[script.parent]):
                self._include(path)

    def include_neighbours(self, mentions: _Mentions) -> None:
        """Those that are mentioned, in the nearest folders above the start folder or a script."""
        folders = {
            folder
            for place in (self._start, *self._script_folders)
            for folder in (place, *place.parents[:_LEVELS_OF_NEIGHBOURS])
        }
        for folder in sorted(folders):
            for path in self._children[folder]:
                if path in mentions:
                    self._include(path)

    def open_folders(self) -> None:
        """Those in thinly filled places first, so that a heap of images crowds out no code."""
        while self._waiting:
            crowding, folder, names = heapq.heappop(self._waiting)
            if folder not in self._children and len(names) > self._room:
                continue
            self._room -= len(names)
            self._open(folder, names)
            for path in self._children[folder]:
                self._include(path, crowding)

    def copy_files(self, pack: BinaryIO) -> None:
        """Code first, and then the smallest."""
        in_order = sorted(self.files, key=lambda path: (not _is_code(path), self.files[path]))
        for path in in_order[:MOST_ENTRIES]:
            if pack.tell() + self.files[path] > MOST_BYTES:
                self.entries[path] = _TOO_MUCH
            else:
                self.entries[path] = Copy.packed(path, pack) or _UNREADABLE

    def _open(self, folder: Path, names: list[str]) -> None:
        if folder in self._children:
            return
        self.entries[folder] = Folder(folder.stat().st_mtime_ns)
        paths = (folder / name for name in sorted(names) if name != BYTECODE)
        self._children[folder] = [path for path in paths if not self._is_left_out(path)]
        for path in self._children[folder]:
            self.entries[path] = self._first_link(path)

    def _is_left_out(self, path: Path) -> bool:
        return self._run_folder in (path, path.parent) and path.is_dir()

    def _first_link(self, path: Path) -> Link:
        if path in self._declared:
            return _COMMON
        if is_data_folder(path):
            return _COMMON if path.is_relative_to(self._start) else _TOOL
        return _TOOL if belongs_to_a_tool(path) else _OUTSIDE

    def _open_way_to(self, path: Path) -> Link | None:
        """Open the folders above it. If one must stay closed, give the link that it then needs."""
        way = {}
        for folder in reversed(path.parents):
            if folder in self._children:
                continue
            if folder in self._closed:
                return self._closed[folder]
            way[folder] = names = _names_in(folder)
            if self.entries.get(folder) is _COMMON or folder in self._declared:
                self._closed[folder] = _COMMON
            elif belongs_to_a_tool(folder) or is_environment_or_run(names):
                self._closed[folder] = _TOOL
            elif not names or sum(map(len, way.values())) > self._room:
                self._closed[folder] = _TOO_MANY
            if folder in self._closed:
                return self._closed[folder]
        for folder, names in way.items():
            self._room -= len(names)
            self._open(folder, names)
        return None

    def _include(self, path: Path, crowding: int = 1) -> None:
        """`crowding` is the product of the numbers of entries in the folders on the way here."""
        if self.entries.get(path) is _TOOL and is_data_folder(path):
            self.entries[path] = _COMMON
        if self.entries.get(path) is not _OUTSIDE:
            return
        try:
            status = path.lstat()
        except OSError:
            return
        self.entries[path] = _TOO_MANY
        if stat.S_ISLNK(status.st_mode):
            self._include_link(path, crowding)
        elif stat.S_ISDIR(status.st_mode):
            self._include_folder(path, crowding)
        elif not stat.S_ISREG(status.st_mode):  # a socket or a pipe
            self.entries[path] = _TOOL
        elif status.st_size > LARGEST_FILE:
            self.entries[path] = _TOO_LARGE
        else:
            self.files[path] = status.st_size

    def _include_link(self, path: Path, crowding: int) -> None:
        target = Path(os.path.realpath(path))
        if link := self._open_way_to(target):
            self.entries[path] = link
            return
        self.entries[path] = Alias(target)
        if _is_code(target):
            self.include_script(target)
        else:
            self._include(target, crowding)

    def _include_folder(self, path: Path, crowding: int) -> None:
        names = _names_in(path)
        if is_environment_or_run(names):
            self.entries[path] = _TOOL
        elif not os.access(path, os.R_OK | os.X_OK):
            self.entries[path] = _UNREADABLE
        elif len(names) <= MOST_ENTRIES:
            heapq.heappush(self._waiting, (crowding * len(names), path, names))


def _names_in(folder: Path, most: int | None = MOST_ENTRIES + 1) -> list[str]:
    """Empty if the folder cannot be listed."""
    try:
        with os.scandir(folder) as entries:
            return [entry.name for entry in islice(entries, most)]
    except OSError:
        return []
