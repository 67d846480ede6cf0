"""A program's output as the lines that a terminal would be left showing."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

LONGEST_LINE = 65_536
"""Bytes. Of a longer line, the end counts."""

LAST_LINES = 10
"""Shown when a trial fails."""

_ESCAPE = re.compile(rb"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x08")
_REDRAW = re.compile(rb"\x1b\[(?:\d*[AFG]|2K)")  # cursor up or to the margin, or erase the line
_BAR = re.compile(r"\d%\||\d \[\d+:\d\d[,<]|it \[\d+:\d\d,|━━|\[=[=>.]{5,}\]|\[>\.{5,}\]".encode())
_TQDM = re.compile(rb".*\| *\d+/\d+ \[\d[^\]]*\]")
_EPOCH = re.compile(rb"(?i)\bepoch\W{0,3}(\d+)")


class Line(NamedTuple):
    """`is_bar` marks a state of a progress bar."""

    text: str
    is_bar: bool


@dataclass(frozen=True)
class Sieve:
    """Keeps up with a program that prints millions of lines. Its words are in lower case.

    A chunk's last line is always kept, so nothing is lost of a program that prints slowly.

    Attributes:
        scoring: every line with one of these is kept.
        placing: for each of these, only the last line with it before such a line, or the end.
    """

    scoring: Collection[str]
    placing: Collection[str]

    def lines(self, text: bytes) -> list[bytes]:
        lower = text.lower()
        scoring = {
            lower.rfind(b"\n", 0, found.start()) + 1
            for word in map(str.encode, self.scoring)
            if word in lower
            for found in re.finditer(re.escape(word), lower)
        }
        placing = [word for word in map(str.encode, self.placing) if word in lower]
        starts = {*scoring, lower.rfind(b"\n") + 1}
        for begin, end in pairwise([0, *sorted(scoring), len(text)]):
            places = (lower.rfind(word, begin, end) for word in placing)
            starts |= {lower.rfind(b"\n", 0, place) + 1 for place in places if place >= 0}
        ends = (text.find(b"\n", start) % (len(text) + 1) for start in sorted(starts))
        return [text[start:end] for start, end in zip(sorted(starts), ends, strict=True)]


def lines_of(output: bytes) -> list[Line]:
    """Those of a whole output that are not blank."""
    reader = LineReader()
    return [line for line in (*reader.feed(output), *reader.close()) if line.text.strip()]


def last_lines_of(output: bytes) -> list[str]:
    """Of the end of a program's output, for a user whose trial has failed."""
    return [line.text for line in lines_of(output)[-LAST_LINES:]]


class LineReader:
    """Takes one stream in chunks, and holds no more than its unfinished line.

    Of a line that is redrawn, the last state counts, and so does the last of each epoch.
    """

    def __init__(self) -> None:
        self._unfinished = b""
        self._state = b""  # the last that was drawn over
        self._was_wiped = False

    def feed(self, chunk: bytes, sieve: Sieve | None = None) -> list[Line]:
        """The lines that this chunk completes, less those that the sieve takes out."""
        ended, newline, rest = (self._unfinished + chunk).rpartition(b"\n")
        whole = (sieve.lines(ended) if sieve else ended.split(b"\n")) if newline else []
        if newline and self._state and not (whole and ended.startswith(whole[0])):
            whole.insert(0, ended.partition(b"\n")[0])  # it ends the bar that is held
        lines = [line for raw in whole for line in self._finish(raw)]
        drawn, redraw, _ = rest.rstrip(b"\r").rpartition(b"\r")
        if redraw:
            lines += self._draw_over(_plain(drawn).split(b"\r"))
            rest = rest[len(drawn) :]
        self._unfinished = rest[-LONGEST_LINE:]
        return lines

    def close(self) -> list[Line]:
        return self.feed(b"\n") if self._unfinished else []

    def _finish(self, raw: bytes) -> Iterator[Line]:
        *earlier, last = _plain(raw[-LONGEST_LINE:]).rstrip(b"\r").split(b"\r")
        yield from self._draw_over(earlier)
        replaces_bar = self._was_wiped or (_BAR.search(self._state) and not _BAR.search(last))
        if self._state and (replaces_bar or self._ends_epoch(last)):
            yield _line(self._state, is_bar=True)
        if (bar := _TQDM.match(last)) and last[bar.end() :].strip():  # printed right behind one
            yield _line(bar[0], is_bar=True)
            yield _line(last[bar.end() :], is_bar=False)
        else:
            is_redrawn = bool(self._state) and not replaces_bar
            yield _line(last, is_bar=is_redrawn or bool(_BAR.search(last)))
        self._state, self._was_wiped = b"", False

    def _draw_over(self, states: list[bytes]) -> Iterator[Line]:
        for state in filter(None, states):
            self._was_wiped = state.isspace()
            if self._was_wiped:
                continue
            if self._ends_epoch(state):
                yield _line(self._state, is_bar=True)
            self._state = state

    def _ends_epoch(self, state: bytes) -> bool:
        before, now = _EPOCH.search(self._state), _EPOCH.search(state)
        return bool(before and (not now or before[1] != now[1]))


def _plain(raw: bytes) -> bytes:
    is_marked = b"\x1b" in raw or b"\x08" in raw
    return _ESCAPE.sub(b"", _REDRAW.sub(b"\r", raw)) if is_marked else raw


def _line(raw: bytes, *, is_bar: bool) -> Line:
    return Line(raw.decode(errors="replace"), is_bar)
