"""Common folders that did not exist when the command began.

A program may download only if its folder is missing, so none is made for it. The trial that
creates one does so in its mirror. It is then published: put in its real place, and linked in
every mirror. A download that fails half way is therefore never seen by another trial.
"""

import os
import shutil
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from papertune.runner.workspace.mirror import Mirror, remove
from papertune.runner.workspace.snapshot import DATA_FOLDERS, Snapshot
from papertune.store.changes.mirrored import users_path
from papertune.store.files import PARTIAL_SUFFIX


class NewCommonFolders:
    """One mirror's part in that.

    Args:
        board: a file that lists what has been published, for all the workers that can see it.
        stand_in: a root for them, where this machine lacks the start folder or cannot write it.
    """

    def __init__(self, mirror: Mirror, snapshot: Snapshot, board: Path, stand_in: Path) -> None:
        self._mirror, self._snapshot = mirror, snapshot
        self._board, self._stand_in = board, stand_in

    def link_published(self) -> None:
        """Before a trial."""
        listed = self._board.read_bytes().split(b"\0")[:-1] if self._board.exists() else []
        for path in {Path(os.fsdecode(each)) for each in listed} | self._snapshot.declared:
            if path not in self._mirror.entries and (real := self._real_place(path)).exists():
                self._mirror.add_link(path, real)

    def among(self, added: Iterable[Path]) -> list[Path]:
        """Those that a trial has made.

        A `data` deep in a new folder is not one: MLflow, for instance, saves a model there.
        """
        found = set()
        for path in added:
            found |= {each for each in self._snapshot.declared if each.is_relative_to(path)}
            if path.name in DATA_FOLDERS and self._mirror.place(path).is_dir():
                found.add(path)
        places = {path: self._mirror.place(path) for path in sorted(found)}
        return [path for path, place in places.items() if place.exists() and not place.is_symlink()]

    def publish(self, path: Path) -> None:
        """What is in the real place already stays. The trial keeps its own, and may go on."""
        _add_missing(self._mirror.place(path), self._real_place(path))
        with self._board.open("ab") as board:
            board.write(os.fsencode(path) + b"\0")

    def _real_place(self, path: Path) -> Path:
        holder = next(folder for folder in path.parents if folder in self._snapshot.entries)
        if path.exists() or os.access(holder, os.W_OK):
            return path
        return Path(f"{self._stand_in}{path}")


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
