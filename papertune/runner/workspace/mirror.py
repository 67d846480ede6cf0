"""One worker's private copy of a snapshot: building it, comparing it, and putting it right."""

import ctypes
import os
import select
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from papertune.runner.workspace.snapshot import (
    BYTECODE,
    Alias,
    Copy,
    Entry,
    Folder,
    Link,
    Snapshot,
    is_of_the_system,
)

_Stamp = tuple[str, tuple[int, int, int]]
"""An entry's place, and its inode, mtime and ctime when it was as it should be."""
_ANY_EVENT = 0xFFF


@dataclass
class Difference:
    """What a trial has done to the mirror, by the user's paths.

    Attributes:
        added: new files, and the topmost new folders.
        altered: entries that were changed, replaced or deleted, each folder before what it held.
        stirred: folders in which something came or went.
        accessed: unaltered files that were read, and links that were followed.
    """

    added: list[Path] = field(default_factory=list)
    altered: list[Path] = field(default_factory=list)
    stirred: list[Path] = field(default_factory=list)
    accessed: list[Path] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return not (self.altered or self.stirred or self.accessed)


class Mirror:
    """Each entry has old times, so one `lstat` shows whether it was written, or read.

    Attributes:
        entries: the snapshot's, and the common folders that have appeared since.
        targets: where a link leads, if not to the path that it stands for.
        aliases: for the target of each of the user's own links, that link.
        sees_access: whether the disk keeps access times.
    """

    def __init__(
        self, root: Path, snapshot: Snapshot, pack: Path, targets: dict[Path, Path]
    ) -> None:
        self.root, self._pack, self.targets = root, pack, targets
        self.entries = dict(snapshot.entries)
        self.aliases = {
            entry.target: path for path, entry in self.entries.items() if isinstance(entry, Alias)
        }
        self._stamps: dict[Path, _Stamp] = {}
        self._link_stamps: dict[Path, _Stamp] = {}
        self._tripwire: Tripwire | None = None
        self._build(self.entries)
        self.sees_access = _keeps_access_times(root)

    def place(self, path: Path) -> Path:
        """The counterpart of one of the user's paths."""
        return Path(f"{self.root}{path}")

    def compare(self) -> Difference:
        found = Difference()
        gone: set[Path] = set()  # a link may have taken such a folder's place: never go through it
        is_untouched = self._tripwire and self._tripwire.is_intact  # following a link trips nothing
        for path, (place, stamp) in (self._link_stamps if is_untouched else self._stamps).items():
            try:
                now = None if gone and path.parent in gone else os.lstat(place)
            except OSError:
                now = None
            if now and (now.st_ino, now.st_mtime_ns, now.st_ctime_ns) == stamp:
                if now.st_atime_ns and not stat.S_ISDIR(now.st_mode):
                    found.accessed.append(path)
            elif not isinstance(self.entries[path], Folder):
                found.altered.append(path)
            elif now and stat.S_ISDIR(now.st_mode):
                found.stirred.append(path)
                found.added += self._new_in(path)
            else:
                found.altered.append(path)
                gone.add(path)
        return found

    def used(self, difference: Difference) -> list[Path]:
        """What the trial has accessed, as far as that can be told.

        No trial reaches /lib by a relative path. So if such a link was followed, something has gone
        through the whole mirror, as an indexer does; and then only the links to inputs count.
        """
        if not any(map(is_of_the_system, difference.accessed)):
            return difference.accessed
        entries = ((path, self.entries[path]) for path in difference.accessed)
        return [path for path, entry in entries if not isinstance(entry, Link) or entry.is_input]

    def written(self, difference: Difference) -> Iterator[Path]:
        """The files and links that the trial has left, new or changed."""
        for path in (*difference.added, *self._topmost(difference.altered)):
            place = self.place(path)
            if place.is_symlink() or place.is_file():
                yield path
                continue
            for folder, folders, files in os.walk(place):
                folders[:] = [name for name in folders if name != BYTECODE]
                links = [name for name in folders if Path(folder, name).is_symlink()]
                inner = path / Path(folder).relative_to(place)
                yield from (inner / name for name in (*files, *links))

    def put_right(self, difference: Difference) -> None:
        for path in (*difference.added, *self._topmost(difference.altered)):
            remove(self.place(path))
            if path.suffix == ".py":  # Python tells versions apart only by the second and the size
                remove(self.place(path.parent / BYTECODE))
        self._build(difference.altered)
        for path in (*difference.stirred, *difference.accessed):
            self._stamp(path)

    def set_tripwire(self, *, is_wanted: bool) -> None:
        """Once the mirror is right."""
        if self._tripwire and not (is_wanted and self._tripwire.is_intact):
            self._tripwire.remove()
            self._tripwire = None
        if is_wanted and not self._tripwire:
            folders = (path for path, entry in self.entries.items() if isinstance(entry, Folder))
            self._tripwire = Tripwire(self._stamps[path][0] for path in folders)

    def keep_folders(self, difference: Difference) -> Difference:
        """Make the new folders part of the mirror. Returns the difference that remains."""
        for path in difference.added:
            if not (place := self.place(path)).is_symlink():
                for folder, _, _ in os.walk(place):
                    self.entries[path / Path(folder).relative_to(place)] = Folder(0)
                    self._stamps[path / Path(folder).relative_to(place)] = (folder, (0, 0, 0))
        return self.compare()

    def add_link(self, path: Path, target: Path) -> None:
        """To a common folder that has appeared. Nothing is done if its path leads there already."""
        missing = [place for place in (path, *path.parents) if place not in self.entries]
        if missing and isinstance(self.entries[missing[-1].parent], Folder):
            self.entries |= {folder: Folder(0) for folder in reversed(missing)}
            self.entries[path], self.targets[path] = Link(), target
            self._build(reversed(missing))

    def _new_in(self, folder: Path) -> list[Path]:
        place = self.place(folder)
        try:
            place.chmod(0o755)  # the trial may have closed it
            paths = [folder / each.name for each in place.iterdir() if each.name != BYTECODE]
        except FileNotFoundError:  # a trial that is still running has just removed it
            return []
        return [path for path in paths if path not in self.entries]

    def _topmost(self, paths: list[Path]) -> list[Path]:
        every = set(paths)
        return [path for path in paths if path.parent not in every or path == path.parent]

    def _build(self, paths: Iterable[Path]) -> None:
        paths = list(paths)
        with self._pack.open("rb") as pack:
            for path in paths:
                entry: Entry = self.entries[path]
                if isinstance(entry, Folder):
                    self.place(path).mkdir()
                elif isinstance(entry, Copy):
                    entry.unpack(pack, self.place(path))
                elif isinstance(entry, Alias):
                    self.place(path).symlink_to(self.place(entry.target))
                else:
                    self.place(path).symlink_to(self.targets.get(path, path))
        for path in dict.fromkeys([*paths, *(path.parent for path in paths)]):
            self._stamp(path)

    def _stamp(self, path: Path) -> None:
        entry, place = self.entries[path], str(self.place(path))
        mtime_ns = entry.mtime_ns if isinstance(entry, Folder | Copy) else 0
        os.utime(place, ns=(0, mtime_ns), follow_symlinks=False)
        status = os.lstat(place)
        self._stamps[path] = (place, (status.st_ino, status.st_mtime_ns, status.st_ctime_ns))
        if isinstance(entry, Link):
            self._link_stamps[path] = self._stamps[path]


def remove(place: Path) -> None:
    """Whatever is there, read-only folders too. No link is followed."""
    if place.is_symlink() or not place.is_dir():
        place.unlink(missing_ok=True)
        return
    shutil.rmtree(place, ignore_errors=True)
    if place.exists():
        place.chmod(0o700)
        for inner in place.iterdir():
            remove(inner)
        with suppress(OSError):  # NFS keeps a file for as long as it is open
            place.rmdir()


def _keeps_access_times(root: Path) -> bool:
    link = root.with_name("probe")
    link.symlink_to(root)
    os.utime(link, ns=(0, 0), follow_symlinks=False)
    link.stat()
    return link.lstat().st_atime_ns > 0


class Tripwire:
    """Shows that nothing was opened or changed, where a look takes 5 ms for each thousand files.

    It is Linux's inotify. A user has only so many, and one that cannot be set counts as tripped.
    """

    def __init__(self, folders: Iterable[str]) -> None:
        self._descriptor = -1
        if sys.platform != "linux":
            return
        libc = ctypes.CDLL(None)
        self._descriptor = libc.inotify_init1(os.O_CLOEXEC)
        for folder in folders:
            if libc.inotify_add_watch(self._descriptor, os.fsencode(folder), _ANY_EVENT) < 0:
                self.remove()
                return

    @property
    def is_intact(self) -> bool:
        if self._descriptor < 0:
            return False
        events = select.poll()
        events.register(self._descriptor, select.POLLIN)
        return not events.poll(0)

    def remove(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
        self._descriptor = -1
