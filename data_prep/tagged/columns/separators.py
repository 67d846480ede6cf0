"""Finding what stands between a file's columns, and splitting its lines there."""

import csv
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from data_prep.tagged.columns.schemes import has_tag


@dataclass(frozen=True)
class Separator:
    """What stands between columns.

    Attributes:
        mark: the character. A space stands for spaces and tabs alike.
        merges: several marks in a row count as one, rather than enclosing empty cells.
        quotes: cells may be quoted, as a spreadsheet does. Otherwise a quote is a token like any
            other, unless its line both begins and ends with one.
    """

    name: str
    mark: str
    merges: bool = False
    quotes: bool = False

    def split(self, line: str) -> list[str]:
        """Without the empty cells that a spreadsheet leaves at the end of a short row."""
        cells = self._cells(line)
        if self.merges:
            return list(filter(None, cells))
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def split_into(self, line: str, width: int) -> list[str]:
        """`width` cells, if the line can be read so; else those of `split`."""
        usual = self.split(line)
        if len(usual) == width:
            return usual
        return next((cells for cells in self._repairs(line, width) if len(cells) == width), usual)

    def _cells(self, line: str) -> list[str]:
        mark = self.mark
        if mark == " " and "\t" in line:
            line = line.replace("\t", " ")
        if '"' in line and (self.quotes or line[0] == line[-1] == '"'):
            with suppress(csv.Error):  # a quote that is never closed is a token
                [cells] = csv.reader([line], delimiter=mark, skipinitialspace=True, strict=True)
                return [cell.strip() for cell in cells]
        return [cell.strip(" \t") for cell in line.split(mark)]

    def _repairs(self, line: str, width: int) -> Iterator[list[str]]:
        """Other readings of a line whose token is blank, holds a space, or is the mark itself."""
        cells = self._cells(line)
        if not any(cells[width:]) and self.mark != " ":
            yield cells[:width]
        if self.mark in " \t":
            for separator in (_TABS, _RUNS_OF_TABS, _SPACES):
                yield separator.split(line)
            if line[0] in " \t":
                yield ["", *_SPACES.split(line)]
        elif (extra := len(cells) - width) > 0 and "" in cells:
            at = cells.index("")
            if not any(cells[at : at + extra + 1]):
                yield [*cells[:at], self.mark * extra, *cells[at + extra + 1 :]]


_RUNS_OF_TABS = Separator("tabs", "\t", merges=True)
_TABS = Separator("tabs", "\t")
_SPACES = Separator("spaces", " ", merges=True)
_PUNCTUATION = [
    Separator(name, mark, quotes=True)
    for name, mark in (("commas", ","), ("semicolons", ";"), ("bars", "|"))
]
_QUOTED_QUOTE = '""""'


def find_separator(lines: Counter[str]) -> tuple[Separator, int]:
    """The separator that gives most lines a tag and the same number of cells, and that number.

    Where no line has a tag, the number of cells decides. A tie goes to tabs, then to spaces.
    """
    best, best_width, best_score = _SPACES, 1, (0, 0)
    for separator in _candidates(lines):
        tagged: Counter[int] = Counter()
        every: Counter[int] = Counter()
        for line, count in lines.items():
            cells = separator.split(line)
            every[len(cells)] += count
            if has_tag(cells):
                tagged[len(cells)] += count
        for width in every.keys() - {0, 1}:
            score = (tagged[width], 0) if tagged[width] else (0, every[width])
            if score > best_score:
                best, best_width, best_score = separator, width, score
        if best_score[0] == lines.total():
            break
    return best, best_width


def _candidates(lines: Counter[str]) -> Iterator[Separator]:
    """Those whose mark is in at least half of the lines."""

    def share(*marks: str) -> float:
        holding = sum(count for line, count in lines.items() if any(map(line.count, marks)))
        return holding / max(lines.total(), 1)

    if share("\t") >= 0.5:
        cells = {cell for line in lines if '"' in line for cell in line.split("\t")}
        from_spreadsheet = _QUOTED_QUOTE in cells and '"' not in cells
        yield replace(_RUNS_OF_TABS, quotes=from_spreadsheet)
        yield replace(_TABS, quotes=from_spreadsheet)
    punctuation = [separator for separator in _PUNCTUATION if share(separator.mark) >= 0.5]
    is_spaced = any(share(f"{separator.mark} ") >= 0.8 for separator in punctuation)  # Ann, B-PER
    if share(" ", "\t") >= 0.5 and not is_spaced:
        yield _SPACES
    yield from punctuation
