"""Knowing that nothing in a mirror was opened or changed, without a look at each of its files.

That look takes about 5 ms for each thousand files, which matters only to very short trials.
"""

import ctypes
import os
import select
import sys
from collections.abc import Iterable

_ANY_EVENT = 0xFFF


class Tripwire:
    """Linux's inotify. A user has only so many, and one that cannot be set counts as tripped."""

    def __init__(self, folders: Iterable[str]) -> None:
        self._descriptor = -1
        if sys.platform != "linux":
            return
        libc = ctypes.CDLL(None)
        self._descriptor = libc.inotify_init1(os.O_CLOEXEC)
        for folder in folders:
            if libc.inotify_add_watch(self._descriptor, os.fsencode(folder), _ANY_EVENT) < 0:
                self.remove()
                return

    @property
    def is_intact(self) -> bool:
        if self._descriptor < 0:
            return False
        events = select.poll()
        events.register(self._descriptor, select.POLLIN)
        return not events.poll(0)

    def remove(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
        self._descriptor = -1
