"""Logs that are tables: a header, and then a row of numbers for each epoch."""

import re
from collections.abc import Collection

from papertune.adapters.program.reading.fields import Field, Parsed
from papertune.adapters.program.reading.spelling import NUMBER
from papertune.adapters.program.reading.words import words_in

_BORDERS = re.compile(r"[|│┃;\t]|,(?!\d{3}\b(?![.,]))")
_CELL = re.compile(rf"(?P<number>{NUMBER})(?:/(?P<total>\d+))?%?")
_BAR = re.compile(r"\)?: +\d+%.*")  # YOLO's header is the title of one
_SHORT_NAMES = {"E": "epoch", "#": "step"}  # spaCy's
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
        header = _BAR.sub("", line)
        if not _HAS_NUMBER.search(header):
            if self._wanted.intersection(words_in(header)) and _is_spaced_as_a_table(header):
                self._headers = {len(cells): cells for cells in _ways_to_split(header)}
            return None
        for cells in _ways_to_split(line) if self._headers and "=" not in line else ():
            if named := self._named_cells(cells):
                shown = "  ".join(f"{name}: {found[0]}" for name, found in named)
                return Parsed(shown, [_field(name, found, shown) for name, found in named])
        return None

    def _named_cells(self, cells: list[str]) -> list[tuple[str, re.Match[str]]]:
        """A row may begin with a name of its own, or with an index that has no heading."""
        numbers = [_CELL.fullmatch(cell) for cell in cells]
        found = [number for number in numbers if number]
        if numbers[0] and len(cells) in self._headers and 2 * len(found) >= len(cells) > 1:
            pairs = zip(self._headers[len(cells)], numbers, strict=True)
            return [(_SHORT_NAMES.get(name, name), number) for name, number in pairs if number]
        own_name = " ".join(cells[: len(cells) - len(found)])
        if len(found) < 2 or not all(numbers[-len(found) :]) or ":" in own_name:
            return []
        lengths = (len(found), len(found) + 1) if own_name else (len(found) - 1,)
        header = next((self._headers[n] for n in lengths if n in self._headers and n > 1), [])
        from_the_right = zip(reversed(header), reversed(found), strict=False)
        return [(f"{own_name} {name}".strip(), number) for name, number in from_the_right][::-1]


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
