"""Finding out after which epoch an objective last wrote its checkpoint."""

import zlib
from contextlib import suppress
from pathlib import Path

_NEWEST_FILES = 8
_BYTES_READ = 65_536


class SaveWatch:
    """An objective saves either just before it reports an epoch, or just after.

    The first epoch is always the best so far, so whether it was saved before its report tells
    which of the two this objective does.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._state = self._look()
        self._saves_before_reporting: bool | None = None
        self._last_reported: int | None = None
        self._last_saved: int | None = None

    def note_report(self, epoch: int) -> None:
        has_changed = self._has_changed()
        if self._saves_before_reporting is None:
            self._saves_before_reporting = has_changed
        if has_changed:
            self._last_saved = epoch if self._saves_before_reporting else self._last_reported
        self._last_reported = epoch

    def declare(self, epoch: int) -> None:
        self._has_changed()
        self._last_saved = epoch

    def last_saved(self) -> int | None:
        """Once the objective has returned. None if it saved nothing."""
        return self._last_reported if self._has_changed() else self._last_saved

    def _has_changed(self) -> bool:
        before, self._state = self._state, self._look()
        return self._state != before

    def _look(self) -> list[tuple[int, int, Path, int]]:
        """The newest files. Two writes can get the same time, so their beginnings count too."""
        files, state = [], []
        with suppress(OSError):  # a thread of the objective may be replacing them
            for path in self._folder.rglob("*"):
                if path.is_file():
                    files.append((path.stat().st_mtime_ns, path.stat().st_size, path))
            for time, size, path in sorted(files)[-_NEWEST_FILES:]:
                with path.open("rb") as file:
                    state.append((time, size, path, zlib.crc32(file.read(_BYTES_READ))))
        return state
