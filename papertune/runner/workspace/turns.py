"""Letting the first trial go alone, so that what it downloads to a common folder is not raced.

A parameter may name the data set, so the same holds for the first trial with each text value.
"""

import fcntl
import hashlib
import socket
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, BinaryIO

QUIET_SECONDS = 60.0
"""A trial that has written to no common folder for this long is taken to be training."""


class Turn:
    """A lock file stands for each thing that has a first time, and is filled once that is over.

    Args:
        folder: for the lock files.
        has_written_since: whether a common folder has changed after a time, in nanoseconds.
        publish: makes the trial's downloads available to the others.
    """

    def __init__(
        self, folder: Path, has_written_since: Callable[[int], bool], publish: Callable[[], object]
    ) -> None:
        self._folder, self._has_written_since, self._publish = folder, has_written_since, publish
        self._held: list[BinaryIO] = []
        self._is_over = threading.Event()
        self._guard = threading.Lock()

    def wait(self, params: Mapping[str, Any], on_wait: Callable[[bool], object]) -> None:
        """Until no other trial is a first that this one depends on.

        Args:
            on_wait: gets False as a wait begins, and True once it is over.
        """
        texts = [f"{name}={value}" for name, value in params.items() if isinstance(value, str)]
        has_waited = False
        for first in ("any", f"on {socket.gethostname()}", *sorted(texts)):  # one order for all
            path = self._folder / hashlib.sha256(ascii(first).encode()).hexdigest()[:16]
            if _is_filled(path):
                continue
            file = path.open("ab", buffering=0)
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                has_waited = True
                on_wait(False)
                fcntl.flock(file, fcntl.LOCK_EX)
            if _is_filled(path):
                file.close()
            else:
                self._held.append(file)
        if has_waited:
            on_wait(True)
        if self._held:
            threading.Thread(target=self._end_when_quiet, name="turn", daemon=True).start()

    def pass_on(self) -> None:
        """The trial has its data, so the others may begin."""
        with self._guard:
            if self._held:
                self._publish()
                self._release(is_done=True)

    def end(self, *, is_done: bool) -> None:
        """Unless the trial `is_done` with its download, the next one goes alone too."""
        with self._guard:
            self._release(is_done=is_done)

    def _release(self, *, is_done: bool) -> None:
        self._is_over.set()
        while self._held:
            with self._held.pop() as file:
                if is_done:
                    file.write(b"done")
                fcntl.flock(file, fcntl.LOCK_UN)  # a forked child would keep it

    def _end_when_quiet(self) -> None:
        while True:
            since_ns = time.time_ns()
            if self._is_over.wait(QUIET_SECONDS):
                return
            if not self._has_written_since(since_ns):
                self.pass_on()


def _is_filled(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0
