"""Finding out after which epoch an objective last wrote its checkpoint."""

import zlib
from contextlib import suppress
from itertools import islice
from pathlib import Path

_NEWEST_FILES = 8
_BYTES_READ = 65_536
_MOST_LISTED = 256


class SaveWatch:
    """An objective saves either just before it reports an epoch, or just after.

    The first epoch is always the best so far, so whether it was saved before its report tells
    which of the two this objective does.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._paths: list[Path] = []
        self._state = self._look()
        self._saves_before_reporting: bool | None = None
        self._last_reported: float | None = None
        self._last_saved: float | None = None

    def note_report(self, epoch: float) -> None:
        has_changed = self._has_changed()
        if self._saves_before_reporting is None:
            self._saves_before_reporting = has_changed
        if has_changed:
            self._last_saved = epoch if self._saves_before_reporting else self._last_reported
        self._last_reported = epoch

    def declare(self, epoch: int) -> None:
        self._has_changed()
        self._last_saved = epoch

    def last_saved(self) -> float | None:
        """Once the objective has returned. None if it saved nothing."""
        return self._last_reported if self._has_changed() else self._last_saved

    def _has_changed(self) -> bool:
        before, self._state = self._state, self._look()
        return self._state != before

    def _look(self) -> list[tuple[int, int, Path, int]]:
        """The newest files. Two writes can get the same time, so their beginnings count too.

        A folder that gains a file each epoch would take ever longer to list. Past a limit, the
        times of the folders stand for the files that are added to them.
        """
        state = []
        with suppress(OSError):  # a thread of the objective may be replacing them
            if len(self._paths) < _MOST_LISTED:
                self._paths = list(islice(self._folder.rglob("*"), _MOST_LISTED))
            is_long = len(self._paths) == _MOST_LISTED
            watched = [self._folder, *self._paths] if is_long else self._paths
            found = [
                (path.stat().st_mtime_ns, path.stat().st_size, path)
                for path in watched
                if path.is_file() or (is_long and path.is_dir())
            ]
            for time, size, path in sorted(found)[-_NEWEST_FILES:]:
                state.append((time, size, path, _beginning(path) if path.is_file() else 0))
        return state


def _beginning(path: Path) -> int:
    with path.open("rb") as file:
        return zlib.crc32(file.read(_BYTES_READ))
