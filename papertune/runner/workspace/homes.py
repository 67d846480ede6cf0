"""The folders that hold mirrors, none of which outlives its users for long, even after kill -9."""

import fcntl
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

from papertune.runner.workspace.mirror import remove

_LOCK = "lock"

_REMOVE_IF_LAST = """
import fcntl, shutil, sys
with open(sys.argv[1] + "/lock", "ab") as lock:
    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    shutil.rmtree(sys.argv[1], ignore_errors=True)
"""
# It waits in a subshell, since a worker on its way out kills its direct children.
_AFTER_THE_PIPE_CLOSES = 'exec 3<&0; (read line <&3; sleep 1; "$0" -I -c "$1" "$2") &'


def own_folder(parent: Path) -> tuple[Path, BinaryIO]:
    """A new folder, and the lock that keeps it. Those of workers that were killed are removed."""
    parent.mkdir(parents=True, exist_ok=True)
    for path in parent.glob(f"*/{_LOCK}"):
        with suppress(OSError), path.open("rb+") as other:
            fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
            remove(path.parent)
    folder = Path(tempfile.mkdtemp(prefix="", dir=parent))
    lock = (folder / "new").open("wb")
    fcntl.flock(lock, fcntl.LOCK_EX)
    (folder / "new").rename(folder / _LOCK)  # so that nobody ever finds it free
    return folder, lock


def node_folder(name: str) -> tuple[Path, ExitStack]:
    """A folder for a job's processes on this node, away from the run folder, and what keeps it.

    It is removed once the last of them has ended, however that came about.
    """
    folder = Path(tempfile.gettempdir(), f"papertune-{name}").resolve()
    while True:
        folder.mkdir(mode=0o700, exist_ok=True)
        if folder.stat().st_uid != os.getuid():
            raise PermissionError(f"{folder} belongs to another user")
        with suppress(FileNotFoundError):
            lock = (folder / _LOCK).open("ab+")
            fcntl.flock(lock, fcntl.LOCK_SH)
            if os.fstat(lock.fileno()).st_nlink:  # otherwise it was just being removed
                break
    guardian = subprocess.Popen(
        ["/bin/sh", "-c", _AFTER_THE_PIPE_CLOSES, sys.executable, _REMOVE_IF_LAST, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    guardian.wait()
    held = ExitStack()
    held.enter_context(guardian)  # leaving this closes its pipe
    held.enter_context(lock)
    return folder, held
