"""A column file as cells, before anything is known of what its columns mean."""

import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

from data_prep.errors import DataError
from data_prep.json_files import examples
from data_prep.tagged.columns.json_columns import json_columns
from data_prep.tagged.columns.ontonotes import as_two_columns, is_conll_2012
from data_prep.tagged.columns.schemes import TAG_HEADING, WORD_HEADING, has_tag
from data_prep.tagged.columns.separators import Separator, find_separator
from data_prep.text import raw_lines

LEGACY = "cp1252"

Row = tuple[str, ...]

_LINES_ABOVE_DATA = 10
_PLUS_HEADER = "# global.columns = "  # of CoNLL-U Plus
_JSON = re.compile(r'\s*\[?\s*\{\s*"[^"]+"\s*:')
_JSON_LISTS = Separator("JSON", ",")


@dataclass(frozen=True)
class Grid:
    """A file's lines, with the cells of each.

    Attributes:
        lines: all of them, without their endings.
        start: how many lines the title and the header take.
        cells: by line. There are `width` wherever that is possible, and none for a line that
            parts sentences: an empty row, a -DOCSTART- or a repeat of the header.
        headings: the header's cells, if there is one.
        json_lines: for JSON, whose `lines` are made up for its tokens, the file's line of each.
    """

    path: Path
    lines: Sequence[str]
    start: int
    cells: Mapping[str, Row]
    separator: Separator
    width: int
    headings: Row
    json_lines: Sequence[int] = ()

    @property
    def is_json(self) -> bool:
        return self.separator is _JSON_LISTS

    def numbered(self) -> Iterator[tuple[int, str, Row]]:
        """Each line below the header, with its number and its cells."""
        for at in range(self.start, len(self.lines)):
            line = self.lines[at]
            yield self.json_lines[at] if self.is_json else at + 1, line, self.cells[line]

    @cached_property
    def blocks(self) -> list[list[Row]]:
        """The evidence for a layout: the rows between empty ones, without doubtful lines."""
        blocks: list[list[Row]] = [[]]
        for _, line, row in self.numbered():
            if not row:
                blocks.append([])
            elif len(row) == self.width and not _may_be_comment(line, row):
                blocks[-1].append(row)
        return [block for block in blocks if block]

    @cached_property
    def columns(self) -> list[Counter[str]]:
        """How often each cell occurs in each column of `blocks`."""
        columns: list[Counter[str]] = [Counter() for _ in range(self.width)]
        for row, count in Counter(chain.from_iterable(self.blocks)).items():
            for cells, cell in zip(columns, row, strict=True):
                cells[cell] = cells.get(cell, 0) + count
        return columns

    def headed(self, heading: re.Pattern[str]) -> list[int]:
        """The columns whose headings match."""
        return [column for column, name in enumerate(self.headings) if heading.fullmatch(name)]


def read_grid(path: Path) -> Grid:
    lines = [sys.intern(line.rstrip("\n")) for _, line in raw_lines(path, legacy=LEGACY)]
    first = next((line.strip() for line in lines if line.strip()), None)
    if first is None:
        raise DataError(f"{path}: is empty")
    if _JSON.match("".join(lines[:_LINES_ABOVE_DATA])):
        return _json_grid(lines, path)
    if is_conll_2012(lines):
        lines = as_two_columns(lines, path)

    counts = Counter(lines)  # most lines recur, and each is split once
    filled = [line for line in counts if not _parts_sentences(line)]
    uncommented = [line for line in filled if line[0] != "#"] or filled
    separator, width = find_separator(Counter({line: counts[line] for line in uncommented}))
    cells: dict[str, Row] = dict.fromkeys(counts, ())
    for line in filled:
        row = tuple(map(sys.intern, separator.split_into(line, width)))
        cells[line] = row if any(row) else ()

    start, headings = _header(lines, cells)
    if headings:
        cells[lines[start - 1]] = ()
    elif first.startswith(_PLUS_HEADER):
        headings = tuple(first.removeprefix(_PLUS_HEADER).split())
    else:
        start = _title(lines, cells, separator, width)
    if len(headings) != width:
        headings = ()
    return Grid(path, lines, start, cells, separator, width, headings)


def _json_grid(lines: Sequence[str], path: Path) -> Grid:
    keys, rows, numbers = json_columns(list(examples(enumerate(lines, 1), path)), path)
    made_up = [sys.intern(repr(row)) for row in rows]
    cells = dict(zip(made_up, rows, strict=True))
    return Grid(path, made_up, 0, cells, _JSON_LISTS, len(keys), keys, numbers)


def _parts_sentences(line: str) -> bool:
    return not line.strip() or "-DOCSTART-" in line.upper()


def _may_be_comment(line: str, row: Row) -> bool:
    """A hashtag with its tag is a token; # with any other text after it may be a comment."""
    return line[0] == "#" and (row[0] == "#" or line[1:2] == " " or not has_tag(row))


def _header(lines: Sequence[str], cells: Mapping[str, Row]) -> tuple[int, Row]:
    """The number of the line that names the columns, and its cells; or 0 and none.

    In a file without tags, a row that ends in the word "label" is a row like any other.
    """
    for number, line in enumerate(lines[:_LINES_ABOVE_DATA], 1):
        row = cells[line]
        if has_tag(row):
            break
        if len(row) < 2 or line.startswith("# "):
            continue
        names_word = any(map(WORD_HEADING.fullmatch, row))
        if names_word and any(map(TAG_HEADING.fullmatch, row)):
            return number, row
        if TAG_HEADING.fullmatch(row[-1]) and 4 * sum(map(has_tag, cells.values())) >= len(cells):
            return number, row
    return 0, ()


def _title(lines: Sequence[str], cells: Mapping[str, Row], separator: Separator, width: int) -> int:
    """How many lines a title takes: words that could not be a row, with an empty row below."""
    taken = 0
    for number, line in enumerate(lines[:_LINES_ABOVE_DATA], 1):
        row = cells[line]
        if not row or line.lower().startswith("sep="):  # the latter is a hint for Excel
            taken = number
        elif has_tag(row) or len(separator.split(line)) == width or len(line.split()) < 2:
            break
    return taken
