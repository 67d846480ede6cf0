"""Moving what a trial wrote into its checkpoint, from which a winner's reaches best/."""

import os
import shutil
from collections.abc import Collection
from pathlib import Path

from papertune.runner.workspace.mirror import Mirror

SET_APART = "working-directory"
"""Holds a file whose name the trial has also used in its checkpoint folder."""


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
