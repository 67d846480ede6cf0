"""All that one run of a program gives out, as entries in their order."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from papertune.adapters.program.lines import Line, LineReader, Sieve, last_lines_of
from papertune.adapters.program.logged import CallbackLog, EventFiles
from papertune.adapters.program.process import STDERR, STDOUT, Program
from papertune.adapters.program.reading.entries import Entry, Printed
from papertune.store.changes.mirrored import MIRROR

_END_KEPT = 200_000
"""Bytes of the output, for its last lines."""


class Listening:
    """Make it before the program starts. What it prints is passed on to the trial's log.

    Args:
        out: the trial's {out}.
        mask: takes the secrets out of a line.
    """

    def __init__(
        self, command: Sequence[str], out: Path, callback: CallbackLog, mask: Callable[[str], str]
    ) -> None:
        self._callback, self._mask = callback, mask
        self._readers = {STDOUT: LineReader(), STDERR: LineReader()}
        named = [Path(argument.rpartition("=")[2]) for argument in command[1:]]
        elsewhere = [path for path in named if path.is_absolute() and _may_hold_logs(path)]
        if os.environ.get(MIRROR):
            self._events = EventFiles([out, Path.cwd()], elsewhere)
        else:
            self._events = EventFiles([out], [Path.cwd(), *elsewhere])
        self._end = b""

    @property
    def last_output(self) -> str:
        """Far more than `last_lines`, and with its secrets."""
        return self._end.decode(errors="replace")

    @property
    def last_lines(self) -> list[str]:
        whole_lines = self._end if len(self._end) < _END_KEPT else self._end.partition(b"\n")[2]
        return list(map(self._mask, last_lines_of(whole_lines)))

    def entries(self, program: Program, sieve: Callable[[], Sieve | None]) -> Iterator[list[Entry]]:
        """A batch at a time, until the program has exited.

        Args:
            sieve: asked for each chunk.
        """
        for stream, chunk in program.output():
            printed: list[Entry] = []
            if chunk:
                with suppress(OSError), open(stream, "wb", closefd=False) as log:
                    log.write(chunk)
                self._end = (self._end + chunk)[-_END_KEPT:]
                printed = self._printed(self._readers[stream].feed(chunk, sieve()))
            yield [*self._callback.news(), *printed, *self._events.news(program.ids)]
        rest = [line for reader in self._readers.values() for line in reader.close()]
        events = self._events.news(program.ids, is_last=True)
        yield [*self._callback.news(), *self._printed(rest), *events]

    def _printed(self, lines: list[Line]) -> list[Entry]:
        now = time.time()
        return [Printed(self._mask(text), is_bar, now) for text, is_bar in lines if text.strip()]


def _may_hold_logs(path: Path) -> bool:
    """By its name, since a folder of data can take minutes to search."""
    return any(word in path.name.lower() for word in ("log", "tb", "tensorboard", "run", "out"))
