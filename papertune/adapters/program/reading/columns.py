"""Logs that are tables: a header, and then a row of numbers for each epoch."""

import re
from collections.abc import Collection

from papertune.adapters.program.reading.fields import NUMBER, Field, Parsed
from papertune.adapters.program.reading.words import words_in

_BORDERS = re.compile(r"[|│┃;\t]|,(?!\d{3}\b(?![.,]))")
_CELL = re.compile(rf"(?P<number>{NUMBER})(?:/(?P<total>\d+))?%?")
_HAS_NUMBER = re.compile(r"(?<![\w@.-])\d|[=:]")


class Columns:
    """Remembers the latest header that has one of these words."""

    def __init__(self, wanted: Collection[str]) -> None:
        self._wanted = frozenset(wanted)
        self._headers: dict[int, list[str]] = {}

    @property
    def has_header(self) -> bool:
        return bool(self._headers)

    def row(self, line: str) -> Parsed | None:
        """The line's fields, if it is a row under that header."""
        if not _HAS_NUMBER.search(line):
            if self._wanted.intersection(words_in(line)) and _is_spaced_as_a_table(line):
                self._headers = {len(cells): cells for cells in _ways_to_split(line)}
            return None
        for cells in _ways_to_split(line) if self._headers else ():
            numbers = [_CELL.fullmatch(cell) for cell in cells]
            header = self._headers.get(len(cells))
            if header and 2 * sum(map(bool, numbers)) >= len(cells) > 1 and numbers[0]:
                named = [
                    (name, found) for name, found in zip(header, numbers, strict=True) if found
                ]
                shown = "  ".join(f"{name}: {found[0]}" for name, found in named)
                return Parsed(shown, [_field(name, found, shown) for name, found in named])
        return None


def _field(name: str, cell: re.Match[str], shown: str) -> Field:
    return Field(
        tokens=tuple(name.split()),
        number=cell["number"],
        total=int(cell["total"]) if cell["total"] else None,
        start=shown.index(f"{name}: ") + len(name) + 2,
    )


def _is_spaced_as_a_table(line: str) -> bool:
    """Rather than as a sentence."""
    starts_with_index = words_in(line)[0] in ("epoch", "step", "iter", "iteration")
    return starts_with_index or bool(re.search(r"[|│┃\t]|\S[,;]\S|\S\s\s+\S", line))


def _ways_to_split(line: str) -> list[list[str]]:
    """The surest comes last."""
    ways = [line.split(), re.split(r"\s\s+", line), _BORDERS.split(line)]
    return [[cell.strip() for cell in cells if cell.strip()] for cells in ways]
