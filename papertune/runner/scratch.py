"""Temporary folders that do not outlive their job for long, even after `kill -9`.

The job holds a lock in each. The next job deletes those whose lock is free, and ends the
processes that were started for them, which it knows by a variable in their environment.
"""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

MARKER = "PAPERTUNE_SCRATCH"
_PREFIX = "pt"
_LOCK = "papertune.lock"
_LONGEST_PATH = 23  # Ray's folder in it adds 84 bytes, and a socket's path may have 107


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Only this user can enter it."""
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=_root()))
    try:
        with (folder / "new.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            (folder / "new.lock").rename(folder / _LOCK)  # so that nobody ever finds it free
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def clear_abandoned() -> None:
    """Clear up after this user's jobs that were killed."""
    for path in _root().glob(f"{_PREFIX}*/{_LOCK}"):
        with suppress(OSError), path.open() as lock:
            if path.parent.lstat().st_uid == os.getuid():
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                end_processes(path.parent)
                shutil.rmtree(path.parent, ignore_errors=True)


def end_processes(folder: Path) -> None:
    """Kill the processes that were started for this folder, and their children."""
    doomed = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get(MARKER) == str(folder):
                doomed |= {process, *process.children(recursive=True)}
    for process in doomed - {psutil.Process()}:
        with suppress(psutil.Error):
            process.kill()


def _root() -> Path:
    usual = Path(tempfile.gettempdir())
    is_short = len(os.fsencode(usual / f"{_PREFIX}12345678")) <= _LONGEST_PATH
    return usual if is_short else Path("/tmp")
