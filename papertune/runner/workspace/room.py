"""Where one process runs its trials: its mirror, and what looks after the links out of that.

A program may download only if its common folder is missing, so none is made for it. The trial
that creates one does so in its mirror. It is then published: put in its real place, and linked in
every mirror. A download that fails half way is therefore never seen by another trial.
"""

import os
import shlex
import shutil
import socket
import uuid
from contextlib import suppress
from pathlib import Path

from papertune.runner.workspace.homes import own_folder
from papertune.runner.workspace.mirror import Difference, Mirror, remove
from papertune.runner.workspace.nodes import DriversInputs
from papertune.runner.workspace.snapshot import DATA_FOLDERS, Link, Snapshot
from papertune.runner.workspace.turns import Turn
from papertune.runner.workspace.watch import Watch
from papertune.store.changes.mirrored import users_path
from papertune.store.files import PARTIAL_SUFFIX

PACK = "pack"


class Room:
    """Building one takes a moment, so it serves trial after trial.

    Args:
        hall: the folder that this process has in common with other workers. It holds the pack.
        inputs: the driver's, if this is another node.
    """

    def __init__(self, snapshot: Snapshot, hall: Path, inputs: DriversInputs | None = None) -> None:
        self._snapshot, self._hall, self.start = snapshot, hall, snapshot.start
        machine = hall / "on" / socket.gethostname()
        folder, self._lock = own_folder(machine)
        self._board = hall / "new"  # lists what has been published
        self._stand_in = machine / "common"  # for what this machine lacks, or cannot write
        stand_ins = inputs.stand_ins(hall / PACK, self._stand_in) if inputs else {}
        self._mismatches = inputs.mismatches() if inputs else {}
        self.mirror = Mirror(folder / "root", snapshot, hall / PACK, stand_ins)
        self._watch = Watch(snapshot.taken_ns, self._is_common)

    def close(self) -> None:
        self.mirror.set_tripwire(is_wanted=False)
        self._lock.close()

    def new_turn(self) -> Turn:
        (folder := self._hall / "turns").mkdir(exist_ok=True)
        return Turn(folder, self._has_downloaded_since, lambda: self.publish(self.mirror.compare()))

    def link_published(self) -> None:
        """Before a trial."""
        listed = self._board.read_bytes().split(b"\0")[:-1] if self._board.exists() else []
        for path in {Path(os.fsdecode(each)) for each in listed} | self._snapshot.declared:
            if path not in self.mirror.entries and (real := self._real_place(path)).exists():
                self.mirror.add_link(path, real)

    def publish(self, difference: Difference) -> list[Path]:
        """Make the common folders that the trial has created common, and say which they are.

        What is in the real place already stays. The trial keeps its own, and may go on.
        """
        folders = self._new_common(difference)
        for folder in folders:
            _add_missing(self.mirror.place(folder), self._real_place(folder))
            with self._board.open("ab") as board:
                board.write(os.fsencode(folder) + b"\0")
        return folders

    def refusal(self, difference: Difference) -> str:
        """Why the trial's scores cannot be trusted; empty if they can."""
        for path, link in self._links_followed(difference):
            if path in self._mismatches:
                return self._mismatches[path]
            if link.why_uncopied and (changed := self._watch.changed_in(path)):
                return self._explain_write(path, link, changed)
        return ""

    def _links_followed(self, difference: Difference) -> list[tuple[Path, Link]]:
        """Where the disk does not tell, all the likely ones."""
        entries, sees_access = self.mirror.entries, self.mirror.sees_access
        paths = [*self.mirror.used(difference), *difference.altered] if sees_access else entries
        return [
            (path, link)
            for path in paths
            if isinstance(link := entries[path], Link) and (sees_access or link.is_input)
        ]

    def _explain_write(self, path: Path, link: Link, changed: Path) -> str:
        name = os.path.relpath(path, self.start)
        place = "that file" if changed == path and path.is_file() else f"the folder {name}"
        return (
            f"{os.path.relpath(changed, self.start)} was changed while a trial used it. Trials "
            f"have no copies of their own of {place}, because {link.why_uncopied}, so one could "
            f"read what another has written. Move {name} away, or have the program write "
            f"elsewhere. If trials may safely have it in common, give --shared {shlex.quote(name)}"
        )

    def _new_common(self, difference: Difference) -> list[Path]:
        """A `data` deep in a new folder is not one: MLflow, for instance, saves a model there."""
        found = set()
        for path in difference.added:
            found |= {each for each in self._snapshot.declared if each.is_relative_to(path)}
            if path.name in DATA_FOLDERS and self.mirror.place(path).is_dir():
                found.add(path)
        places = {path: self.mirror.place(path) for path in sorted(found)}
        return [path for path, place in places.items() if place.exists() and not place.is_symlink()]

    def _real_place(self, path: Path) -> Path:
        holder = next(folder for folder in path.parents if folder in self._snapshot.entries)
        if path.exists() or os.access(holder, os.W_OK):
            return path
        return Path(f"{self._stand_in}{path}")

    def _is_common(self, folder: Path) -> bool:
        return folder.name in DATA_FOLDERS or folder in self._snapshot.declared

    def _has_downloaded_since(self, since_ns: int) -> bool:
        old = [self.mirror.targets.get(path, path) for path in self._snapshot.common]
        new = map(self.mirror.place, self._new_common(self.mirror.compare()))
        watch = Watch(since_ns, lambda _: False)
        return any(map(watch.changed_in, [*old, *self.mirror.targets.values(), *new]))


def _add_missing(source: Path, target: Path) -> None:
    """Whatever is added appears whole."""
    if not os.path.lexists(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{target.name}.{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
        try:
            _duplicate(source, partial)
            with suppress(OSError):  # another trial was quicker
                partial.rename(target)
                return
        finally:
            remove(partial)
    if source.is_dir() and not source.is_symlink() and target.is_dir():
        for inner in source.iterdir():
            _add_missing(inner, target / inner.name)


def _duplicate(source: Path, target: Path) -> None:
    with suppress(FileNotFoundError):  # a trial that goes on has just removed it
        if source.is_symlink():
            target.symlink_to(users_path(source.readlink()))
        elif source.is_dir():
            target.mkdir()
            for inner in source.iterdir():
                _duplicate(inner, target / inner.name)
        elif source.is_file():
            try:
                target.hardlink_to(source)
            except OSError:  # another disk
                shutil.copy2(source, target)
