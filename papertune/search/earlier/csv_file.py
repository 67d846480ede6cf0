"""A table with a column for each parameter, as a person, a spreadsheet or a tuner saves it."""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from charset_normalizer import from_bytes

from papertune.console import count_of
from papertune.search.earlier.source import (
    Candidate,
    Source,
    best_first,
    heading_of,
    headings_of,
    spellings_of,
)
from papertune.spec.errors import InputError
from papertune.spec.metrics import Metric
from papertune.spec.spaces.axes import Axis
from papertune.spec.spaces.space import Space

_SEPARATORS = ",;\t|"
_LINES_BEFORE_HEADER = 50
_COMPLETED = ("", "complete", "completed", "finished", "terminated", "done", "ok", "success")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)? ?%?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class _Row:
    line: int
    cells: Sequence[str]


def read_csv_file(path: Path, space: Space, metric: Metric) -> Source:
    """Rows are ranked by the column that has the metric's name. Without one, they are a list."""
    header, *rows = _table(_lines(path), list(space.axes))
    score = heading_of(metric.name, header.cells) or _optunas_score(header.cells)
    columns = headings_of(space.axes, header.cells)
    numeric = [heading for name, heading in columns.items() if _has_numbers(space.axes[name])]
    rows = [row for row in rows if row.cells != header.cells]  # where two files were joined
    if not rows:
        raise InputError(f"it has no row below its header, line {header.line}")
    candidates = [Candidate(f"line {row.line}", _by_heading(row, header)) for row in rows]
    candidates = _with_decimal_points(candidates, [*numeric, score] if score else numeric)
    if not score or not any(each.values[score] for each in candidates):
        note = f"it gives no {metric.name}, so all its rows are taken, in order."
        return Source("CSV file", [candidates], [note], is_a_list=True)

    states = [h for n in ("status", "state") for h in spellings_of(n, header.cells)]
    states = [heading for heading in states if heading not in columns.values()]
    scored = [
        (metric.cost(value), _without(score, each))
        for each in candidates
        if math.isfinite(value := _number(each.values[score]))
        if all(each.values[state].lower() in _COMPLETED for state in states)
    ]
    notes = [
        f"its rows are ranked by the {'lowest' if metric.goal == 'min' else 'highest'} {score}."
    ]
    if lacking := len(candidates) - len(scored):
        notes.append(f"left out, as unfinished or without a score: {count_of(lacking, 'row')}.")
    return Source("CSV file", [best_first(scored)], notes)


def _lines(path: Path) -> list[str]:
    text = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None or "\0" in str(text):
        raise InputError(
            "it is neither an Optuna database nor a text. Save a table as CSV, in UTF-8"
        )
    return list(io.StringIO(str(text).replace("\ufeff", ""), newline=None))


def _table(lines: list[str], names: Sequence[str]) -> list[_Row]:
    """The header and the rows below it. The header is the line that names the most parameters."""

    def merit(reading: tuple[int, str]) -> tuple[int, int]:
        cells = [cell.strip().strip('"') for cell in lines[reading[0]].split(reading[1])]
        return sum(bool(spellings_of(name, cells)) for name in names), sum(map(bool, cells))

    above = range(min(len(lines), _LINES_BEFORE_HEADER))
    readings = [(at, separator) for at in above for separator in _SEPARATORS]
    if not "".join(lines).strip():
        raise InputError("it is empty")
    at, separator = best = max(readings, key=merit)
    if not merit(best)[0]:
        raise InputError(
            f"it has no header that names any of {', '.join(names)}, in columns that commas, "
            "semicolons, tabs or bars separate"
        )
    return list(_rows(lines[at:], separator, at))


def _rows(lines: list[str], separator: str, above: int) -> Iterator[_Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = above + 1
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield _Row(line, stripped)
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line}: {error}. Check its quotation marks") from None


def _by_heading(row: _Row, header: _Row) -> dict[str, str]:
    if any(row.cells[len(header.cells) :]):
        raise InputError(
            f"line {row.line} has {len(row.cells)} cells, and the header, line {header.line}, has "
            f"{len(header.cells)}. Put a value in quotation marks if it holds the separator"
        )
    pairs = zip_longest(header.cells, row.cells, fillvalue="")
    return {heading: cell for heading, cell in pairs if heading}


def _optunas_score(headings: Sequence[str]) -> str | None:
    """`study.trials_dataframe()` calls any metric so."""
    is_optunas = "value" in headings and any(each.startswith("params_") for each in headings)
    return "value" if is_optunas else None


def _has_numbers(axis: Axis) -> bool:
    """In a column of texts, 64,64 is a text."""
    return not all(isinstance(value, str) for value in axis.values)


def _with_decimal_points(rows: list[Candidate], numeric: Sequence[str]) -> list[Candidate]:
    """0,5 is a half. 1,024 is read only if other cells show what a comma means."""
    cells = [(row.place, heading, row.values[heading]) for row in rows for heading in numeric]
    has_commas = any(_DECIMAL_COMMA.fullmatch(c) and not _GROUPED.fullmatch(c) for *_, c in cells)
    for place, heading, cell in cells:
        if _GROUPED.fullmatch(cell) and ("." if has_commas else ",") in cell:
            fraction, whole = cell.replace(",", "."), re.sub("[.,]", "", cell)
            raise InputError(
                f"{place}: {heading} is {cell}, which could be {float(fraction):g} or {whole}. "
                "Save the numbers with decimal points, and no separator of thousands"
            )

    def pointed(row: Candidate) -> Candidate:
        commas = (heading for heading in numeric if _DECIMAL_COMMA.fullmatch(row.values[heading]))
        points = {heading: row.values[heading].replace(",", ".") for heading in commas}
        return Candidate(row.place, {**row.values, **points})

    return list(map(pointed, rows))


def _without(heading: str, row: Candidate) -> Candidate:
    return Candidate(row.place, {h: cell for h, cell in row.values.items() if h != heading})


def _number(cell: str) -> float:
    """NaN if the cell holds none."""
    try:
        return float(cell.removesuffix("%")) / (100 if cell.endswith("%") else 1)
    except ValueError:
        return math.nan
