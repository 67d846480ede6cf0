"""One trial's stay in a mirror, after which what it wrote goes to its checkpoint."""

import os
import shutil
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from papertune.runner.workspace.mirror import Difference, Mirror
from papertune.runner.workspace.room import Room
from papertune.runner.workspace.snapshot import Alias, Link
from papertune.store.checkpoints import could_be_saved, has_trained
from papertune.store.records import REFUSED, Record

SET_APART = "working-directory"
"""Holds a file whose name the trial has also used in its checkpoint folder."""


class Visit:
    """Without a room, the trial runs among the user's own files.

    Attributes:
        is_done: it has ended in a way that shows that it had its data.
        difference: what it has done to the mirror, once it has ended.
    """

    def __init__(self, room: Room | None, *, needs_file_as_it_is: bool = False) -> None:
        self._room, self._needs_file_as_it_is = room, needs_file_as_it_is
        self.is_done = False
        self.difference: Difference | None = None

    def traces(self, *, is_final: bool, most_written: int) -> Iterator[tuple[str, Path]]:
        """What the trial has used, as a journal's notes. A disk without access times shows no read.

        Once the objective has returned they are final, which saves `end` a look.
        """
        if not self._room:
            return
        mirror = self._room.mirror
        difference = mirror.compare()
        if is_final:
            self.difference = difference
        for path in mirror.used(difference):
            entry = mirror.entries[path]
            if isinstance(entry, Link) and mirror.targets.get(path, path).is_dir():
                if not (path / "bin/python").exists():
                    yield "entered", path
            elif not isinstance(entry, Alias):
                yield "copied", path
        written = sorted({*mirror.written(difference), *difference.altered})[:most_written]
        yield from (("wrote", path) for path in written if not path.exists())

    def end(self, record: Record, checkpoint: Path) -> Record:
        """The trial's record, once its files have gone where they belong."""
        if not (room := self._room):
            return record
        self.difference = difference = self.difference or room.mirror.compare()
        if refusal := room.refusal(difference):
            failed = replace(record, status="failed", error=refusal, fault=REFUSED)
            return replace(failed, metrics={}, curve=[])
        self.is_done = record.status != "failed" or has_trained(record)
        if not self.is_done:
            return record
        published = room.publish(difference)
        if not could_be_saved(record) or (self._needs_file_as_it_is and checkpoint.is_file()):
            return record
        written = room.mirror.written(difference)
        own = [path for path in written if not any(map(path.is_relative_to, published))]
        keep_files(room.mirror, own, room.start, checkpoint)
        return replace(record, has_checkpoint=checkpoint.exists())


def keep_files(mirror: Mirror, written: Collection[Path], start: Path, checkpoint: Path) -> None:
    """Each goes to its path from `start`, less any leading `..`.

    A link is kept only if it leads to something else that the trial wrote.
    """
    files = [path for path in written if _is_plain_file(mirror.place(path))]
    if not files:
        return
    links = {
        path: Path(os.path.realpath(place))
        for path in written
        if (place := mirror.place(path)).is_symlink()
    }
    _make_folder(checkpoint)
    kept: dict[Path, Path] = {}
    for path in sorted(files, key=lambda path: not path.is_relative_to(start)):
        kept[mirror.place(path)] = target = _free_place(checkpoint, _name(mirror, path, start))
        shutil.move(mirror.place(path), target)
    for path, leads_to in links.items():
        inner = next((place for place in kept if place.is_relative_to(leads_to)), None)
        if inner and not mirror.place(path).is_relative_to(leads_to):
            depth = len(inner.relative_to(leads_to).parts)
            target = (kept[inner], *kept[inner].parents)[depth]
            link = _free_place(checkpoint, _name(mirror, path, start))
            if not link.is_relative_to(target):
                link.symlink_to(os.path.relpath(target, link.parent))


def _name(mirror: Mirror, path: Path, start: Path) -> Path:
    """A path outside the start folder may have been reached through one of the user's links."""
    if not path.is_relative_to(start):
        for target in (path, *path.parents):
            if (link := mirror.aliases.get(target)) and not start.is_relative_to(target):
                path = link / path.relative_to(target)
                break
    return Path(*(part for part in Path(os.path.relpath(path, start)).parts if part != ".."))


def _is_plain_file(place: Path) -> bool:
    return place.is_file() and not place.is_symlink()


def _make_folder(checkpoint: Path) -> None:
    """The objective may have taken the path for a file's."""
    if checkpoint.is_file():
        aside = checkpoint.rename(checkpoint.with_name(f".{checkpoint.name}-file"))
        checkpoint.mkdir()
        aside.rename(checkpoint / "checkpoint")
    checkpoint.mkdir(parents=True, exist_ok=True)


def _free_place(checkpoint: Path, name: Path) -> Path:
    target = checkpoint / name
    is_blocked = any((checkpoint / folder).is_file() for folder in name.parents)
    if is_blocked or os.path.lexists(target):
        return _free_place(checkpoint, SET_APART / name)
    target.parent.mkdir(parents=True, exist_ok=True)
    return target
