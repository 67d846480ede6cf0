"""A program's output as the lines that a terminal would be left showing."""

import re
from collections.abc import Collection
from typing import NamedTuple

LONGEST_LINE = 65_536
"""Bytes. Of a longer line, the end counts."""

LAST_LINES = 10
"""Shown when a trial fails."""

_ESCAPE = re.compile(rb"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x08")
_REDRAW = re.compile(rb"\x1b\[(?:\d*[AFG]|2K)")  # cursor up or to the margin, or erase the line


class Line(NamedTuple):
    """`was_redrawn` marks the last state of a progress bar."""

    text: str
    was_redrawn: bool


class LineReader:
    """Takes one stream in chunks, and holds no more than its unfinished line.

    Args:
        words: if given, a line with none of these is passed over, unless it is among a chunk's
            last. That keeps up with a program that prints millions.
    """

    def __init__(self, words: Collection[str] = ()) -> None:
        self._wanted = re.compile("|".join(map(re.escape, words)).encode())
        self._unfinished = b""
        self._was_cut_after_redraw = False

    def feed(self, chunk: bytes) -> list[Line]:
        text = self._unfinished + chunk
        *whole, rest = text.split(b"\n")
        earlier = whole[1:-LAST_LINES] if self._wanted.search(text) else []
        kept = [*whole[:1], *filter(self._wanted.search, earlier), *whole[1:][-LAST_LINES:]]
        lines = [self._line(raw) for raw in kept]
        if len(rest) > LONGEST_LINE:
            self._was_cut_after_redraw |= b"\r" in rest[:-1]
        self._unfinished = rest[-LONGEST_LINE:]
        return lines

    def close(self) -> list[Line]:
        return self.feed(b"\n") if self._unfinished else []

    def _line(self, raw: bytes) -> Line:
        if b"\x1b" in raw or b"\x08" in raw:
            raw = _ESCAPE.sub(b"", _REDRAW.sub(b"\r", raw))
        _, redraw, shown = raw.rstrip(b"\r").rpartition(b"\r")
        was_redrawn = bool(redraw) or self._was_cut_after_redraw
        self._was_cut_after_redraw = False
        return Line(shown.decode(errors="replace"), was_redrawn)
