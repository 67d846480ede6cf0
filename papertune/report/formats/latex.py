"""Tables and figures as LaTeX floats.

Every table has one type size. A wide one wraps its texts, spans both columns, and then continues
below itself. TeX is not at hand, so widths are estimated, generously, in points.
"""

import hashlib
import os
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path

from papertune.report.formats.latex_text import latex_text
from papertune.report.tables.sheet import Column, Entry, Sheet

_COLUMN_WIDTH = 218  # ACL's, the narrowest of the common two-column styles
_WIDE_PAGE = 452  # both of ACL's columns
_NARROW_PAGE = 344  # LaTeX's own article in one column
_TYPE_SIZE = 8
_PADDING = 3
_LONGEST_TEXT = 36  # characters on a line of a cell
_LINES_A_FLOAT = 42
_EMS = {" .,:;'!|ijl": 0.32, "-()[]frst": 0.42, "mw%&@+=<>±×": 0.89, "MW": 1.1}
_LABEL_ONCE = (
    r"\def\labelonce#1{\ifcsname papertune:#1\endcsname\else"
    r"\expandafter\gdef\csname papertune:#1\endcsname{}\label{#1}\fi}"
)


def figure_latex(name: str, caption: str, source: Path, *, is_wide: bool) -> str:
    """It takes the PDF beside itself, so that two runs' figures of one name stay apart."""
    size = r"[width=\linewidth]" if is_wide else ""
    body = [
        r"\providecommand\CurrentFilePath{figures}",
        rf"\IfFileExists{{\CurrentFilePath/{name}.pdf}}",
        rf"  {{\includegraphics{size}{{\CurrentFilePath/{name}.pdf}}}}",
        rf"  {{\includegraphics{size}{{figures/{name}.pdf}}}}%",
        _caption(caption),
        *_labels("fig", name, source),
    ]
    return "\n".join([r"% Needs \usepackage{graphicx}", *_float("figure", body, is_wide)]) + "\n"


def to_latex(sheet: Sheet, source: Path = Path()) -> str:
    """A table too wide for a narrow page is laid out twice, for the document to choose.

    Args:
        source: the folder of its run, or of its comparison.
    """
    lines, narrow = _floats(sheet, _WIDE_PAGE, source), _floats(sheet, _NARROW_PAGE, source)
    if narrow != lines:
        otherwise = r"\else % the same table, for a narrower page"
        lines = [rf"\ifdim\textwidth>{_WIDE_PAGE}pt", *lines, otherwise, *narrow, r"\fi"]
    return "\n".join([r"% Needs \usepackage{booktabs}", *lines]) + "\n"


def _floats(sheet: Sheet, page: int, source: Path) -> list[str]:
    """One float, or several if the table is longer than a page."""
    parts = [piece for block in _side_by_side(sheet, page) for piece in _one_below_another(block)]
    is_wide = any(_table_width(part) > _COLUMN_WIDTH for part in parts)
    floats: list[list[Sheet]] = [[]]
    for part in parts:
        if floats[-1] and sum(map(_height, [*floats[-1], part])) > _LINES_A_FLOAT:
            floats.append([])
        floats[-1].append(part)
    lines = []
    for number, together in enumerate(floats, 1):
        if number == 1:
            body = [_caption(sheet.caption), *_labels("tab", sheet.name, source)]
        else:
            continued = replace(sheet, title=f"{sheet.title}, continued")
            body = [_caption(continued.caption)]
            body += _labels("tab", f"{sheet.name}-part-{number}", source)
        body.append(
            rf"\medskip\fontsize{{{_TYPE_SIZE}}}{{9.5}}\selectfont"
            rf"\setlength{{\tabcolsep}}{{{_PADDING}pt}}"
        )
        body.append("\n\\par\\medskip\n".join(map(_tabular, together)))
        lines += _float("table", body, is_wide)
    return lines


def _float(kind: str, body: Sequence[str], is_wide: bool) -> list[str]:
    name, places = (f"{kind}*", "tp") if is_wide else (kind, "htbp")
    return [rf"\begin{{{name}}}[{places}]", r"\centering", *body, rf"\end{{{name}}}"]


def _caption(text: str) -> str:
    return rf"\sloppy\caption{{{latex_text(text)}}}"


def _labels(kind: str, name: str, source: Path) -> list[str]:
    """One that no other folder has; and two short ones, unless the paper has them already.

    For runs/deep, these are tab:deep-1a2b:winners, tab:deep:winners and tab:winners.
    """
    folder = source.resolve()
    digest = hashlib.sha256(os.fsencode(folder)).hexdigest()[:4]
    own, *short = (
        re.sub(r"[^A-Za-z0-9.:-]+", "-", f"{kind}:{scope}{name}")
        for scope in (f"{folder.name}-{digest}:", f"{folder.name}:", "")
    )
    return [rf"\label{{{own}}}", _LABEL_ONCE, *(rf"\labelonce{{{label}}}" for label in short)]


def _side_by_side(sheet: Sheet, page: int) -> list[Sheet]:
    """Blocks of columns that each fit the page, and each begin with the columns that name a row."""
    if _table_width(sheet) <= page:
        return [sheet]
    places = range(len(sheet.columns))
    keys = [place for place in places if sheet.columns[place].is_key]
    names = _columns_of(sheet, keys)
    if _table_width(names) > page / 2 or len(set(map(tuple, names.rows))) < len(sheet.rows):
        return _side_by_side(_numbered(sheet), page)

    def fits(chosen: list[int]) -> bool:
        return _table_width(_columns_of(sheet, [*keys, *chosen])) <= page

    blocks: list[list[int]] = [[]]
    others = [place for place in places if place not in keys]
    for span, run in groupby(others, lambda place: sheet.columns[place].span):
        together = list(run)
        for unit in [together] if span and fits(together) else [[place] for place in together]:
            if blocks[-1] and not fits(blocks[-1] + unit):
                blocks.append([])
            blocks[-1] += unit
    return [_columns_of(sheet, [*keys, *block]) for block in blocks]


def _numbered(sheet: Sheet) -> Sheet:
    """For a table whose keys are too wide to repeat, or do not tell its rows apart."""
    columns = [Column("row", is_key=True), *(replace(c, is_key=False) for c in sheet.columns)]
    rows = [[Entry.plain(number), *row] for number, row in enumerate(sheet.rows, 1)]
    return replace(sheet, columns=columns, rows=rows)


def _columns_of(sheet: Sheet, places: Sequence[int]) -> Sheet:
    rows = [[row[place] for place in places] for row in sheet.rows]
    return replace(sheet, columns=[sheet.columns[place] for place in places], rows=rows)


def _one_below_another(sheet: Sheet) -> list[Sheet]:
    """Runs of rows that each fit a float."""
    runs: list[list[Sequence[Entry]]] = [[]]
    for row in sheet.rows:
        if runs[-1] and _height(replace(sheet, rows=[*runs[-1], row])) > _LINES_A_FLOAT:
            runs.append([])
        runs[-1].append(row)
    return [replace(sheet, rows=rows) for rows in runs]


def _height(sheet: Sheet) -> int:
    """In lines, with six for the headings and rules."""
    return 6 + sum(max(len(_wrapped(entry.text)) for entry in row) for row in sheet.rows)


def _wrapped(text: str, length: int = _LONGEST_TEXT) -> list[str]:
    return [text] if len(text) <= length else textwrap.wrap(text, length)


def _heading_lines(text: str, room: int) -> list[str]:
    """A heading wraps to the characters below it, but keeps its words whole."""
    longest_word = max(map(len, text.split()), default=0)
    return _wrapped(text, min(max(room, longest_word, 10), _LONGEST_TEXT))


def _room(sheet: Sheet, place: int) -> int:
    return max((len(row[place].text) for row in sheet.rows), default=0)


def _spans(sheet: Sheet) -> Iterable[tuple[list[str], list[int]]]:
    """The lines of each upper heading, and the places of the columns below it."""
    for span, run in groupby(range(len(sheet.columns)), lambda place: sheet.columns[place].span):
        places = list(run)
        room = sum(max(_room(sheet, place), 6) + 1 for place in places)
        yield _heading_lines(span, room), places


def _table_width(sheet: Sheet) -> float:
    def column_width(place: int) -> float:
        widths = [_width(_heading_lines(sheet.columns[place].label, _room(sheet, place)))]
        for row in sheet.rows:
            boldness = 1.16 if row[place].mark == "best" else 1
            widths.append(_width(_wrapped(row[place].text)) * boldness)
        return max(widths)

    return sum(max(_width(span), sum(map(column_width, places))) for span, places in _spans(sheet))


def _width(lines: Sequence[str]) -> float:
    """Of a cell, in Computer Modern, which is wider than Times."""
    return 2 * _PADDING + _TYPE_SIZE * max((sum(map(_ems, line)) for line in lines), default=0)


@cache
def _ems(character: str) -> float:
    for characters, ems in _EMS.items():
        if character in characters:
            return ems
    if latex_text(character).startswith("U+"):
        return 4.6
    return 0.83 if character.isupper() or character in "#—" else 0.56


def _tabular(sheet: Sheet) -> str:
    sides = ["l" if column.is_key else "r" for column in sheet.columns]
    lines = [rf"\begin{{tabular}}{{{''.join(sides)}}}", r"\toprule"]
    if sheet.spans:
        spans = list(_spans(sheet))
        cells = [
            rf"\multicolumn{{{len(places)}}}{{c}}{{{_stacked(span, 'c', 'b')}}}"
            for span, places in spans
        ]
        rules = [rf"\cmidrule(lr){{{at[0] + 1}-{at[-1] + 1}}}" for span, at in spans if any(span)]
        lines += [_row(cells), " ".join(rules)]
    headings = [_heading_lines(c.label, _room(sheet, at)) for at, c in enumerate(sheet.columns)]
    cells = [_stacked(text, side, "b") for text, side in zip(headings, sides, strict=True)]
    lines += [_row(cells), r"\midrule"]
    lines += [_row(map(_cell, row, sides)) for row in sheet.rows]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cell(entry: Entry, side: str) -> str:
    text = entry.text
    if isinstance(entry.value, int | float) and text.startswith("-"):
        text = "−" + text[1:]
    text = _stacked(_wrapped(text), side, "t")
    if entry.mark == "best":
        return rf"\textbf{{{text}}}"
    return rf"\emph{{{text}}}" if entry.is_absent else text


def _stacked(lines: Iterable[str], side: str, baseline: str) -> str:
    lines = list(map(latex_text, lines))
    if len(lines) < 2:
        return "".join(lines)
    text = r"\\".join(lines)
    return rf"\begin{{tabular}}[{baseline}]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}"
