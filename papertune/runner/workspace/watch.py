"""Noticing a write to a file or folder that a mirror only links to."""

import os
import stat
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from papertune.runner.workspace.snapshot import (
    BYTECODE,
    MARKS,
    belongs_to_a_tool,
    is_environment_or_run,
)

_MOST_ENTRIES = 200_000
_QUICK_ENTRIES = 3_000
_SHARE_OF_TIME = 0.05


class Watch:
    """Looking through a large folder is slow, so after short trials it sees only the nearest part.

    Args:
        since_ns: what has changed after this time counts.
        is_common: whether anything may change in a folder.
    """

    def __init__(self, since_ns: int, is_common: Callable[[Path], bool]) -> None:
        self._since_ns, self._is_common = since_ns, is_common
        self._next_whole_look: dict[Path, float] = {}

    def changed_in(self, path: Path) -> Path | None:
        """The file, or something in the folder, if that has changed."""
        began = time.monotonic()
        is_whole = began >= self._next_whole_look.get(path, 0)
        walk = islice(self._walk(path), _MOST_ENTRIES if is_whole else _QUICK_ENTRIES)
        changed = self._first_changed(walk)
        if is_whole:
            self._next_whole_look[path] = began + (time.monotonic() - began) / _SHARE_OF_TIME
        return changed

    def _first_changed(self, places: Iterable[str]) -> Path | None:
        """A file is preferred to its folder, since it tells the user more."""
        folder = None
        for place in places:
            with suppress(OSError):
                status = os.stat(place)  # noqa: PTH116
                if status.st_ctime_ns <= self._since_ns:
                    continue
                if stat.S_ISREG(status.st_mode):
                    return Path(place)
                if stat.S_ISDIR(status.st_mode) and not self._has_new_bytecode(Path(place)):
                    folder = folder or Path(place)
        return folder

    def _has_new_bytecode(self, folder: Path) -> bool:
        bytecode = folder / BYTECODE
        return bytecode.exists() and bytecode.stat().st_ctime_ns > self._since_ns

    def _walk(self, top: Path) -> Iterator[str]:
        """The nearest first, without what is common to all trials."""
        if not top.is_dir():
            yield str(top)
            return
        folders = deque([top])
        while folders:
            folder = folders.popleft()
            if is_environment_or_run(_marks_in(folder)):
                continue
            yield str(folder)
            with suppress(OSError), os.scandir(folder) as entries:
                for entry in entries:
                    if entry.is_file(follow_symlinks=False):
                        yield entry.path
                    elif entry.is_dir(follow_symlinks=False) and self._matters(Path(entry.path)):
                        folders.append(Path(entry.path))

    def _matters(self, folder: Path) -> bool:
        is_tools = folder.name == BYTECODE or belongs_to_a_tool(folder)
        return not is_tools and not self._is_common(folder)


def _marks_in(folder: Path) -> list[str]:
    """Without listing it, which can take long."""
    return [name for name in MARKS if os.access(folder / name, os.F_OK)]
