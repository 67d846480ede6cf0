"""Tables and figures as LaTeX floats.

Every table has one type size. A wide one wraps its texts, spans both columns, and then continues
below itself. TeX is not at hand, so widths are estimated, generously, in points.
"""

import hashlib
import os
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, pairwise
from pathlib import Path

from papertune.report.formats.latex_text import breakable_latex, ems_of, latex_text
from papertune.report.tables.sheet import Column, Entry, Sheet, key

_COLUMN_WIDTH = 218  # ACL's, the narrowest of the common two-column styles
_WIDE_PAGE = 452  # both of ACL's columns
_NARROW_PAGE = 344  # LaTeX's own article in one column
_TYPE_SIZE = 8
_PADDING = 3
_LONGEST_TEXT = 36  # characters on a line of a cell
_WIDEST_TEXT = 24  # and their ems
_LINES_A_FLOAT = 42
_BOLDNESS = {"best": 1.16}
_INTERVAL = re.compile(r"[-+][\d.e+-]+ to [-+]\d")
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
    is_wide = any(_table_width(part.columns) > _COLUMN_WIDTH for part in parts)
    floats: list[list[Sheet]] = [[]]
    for part in parts:
        if floats[-1] and sum(_height(each.rows) for each in (*floats[-1], part)) > _LINES_A_FLOAT:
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
    return rf"\sloppy\caption{{{breakable_latex(text)}}}"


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
    if _table_width(sheet.columns) <= page:
        return [sheet]
    keys = [column for column in sheet.columns if column.is_key]
    others = [column for column in sheet.columns if not column.is_key]
    if _table_width(keys) > page / 2 or len(set(replace(sheet, columns=keys).rows)) < len(
        sheet.rows
    ):
        # They are too wide to repeat, or do not tell the rows apart.
        numbers = key("row", range(1, len(sheet.rows) + 1))
        columns = [numbers, *(replace(column, is_key=False) for column in sheet.columns)]
        return _side_by_side(replace(sheet, columns=columns), page)
    blocks: list[list[list[Column]]] = [[]]

    def fits(*units: list[Column]) -> bool:
        return _table_width([*keys, *chain(*units)]) <= page

    for span, run in groupby(others, lambda column: column.span):
        together = list(run)
        for unit in [together] if span and fits(together) else [[column] for column in together]:
            if blocks[-1] and not fits(*blocks[-1], unit):
                blocks.append([])
            blocks[-1].append(unit)
    *_, before, last = [[], *blocks]
    while len(before) > len(last) + 1 and fits(before[-1], *last):  # no column is left alone
        last.insert(0, before.pop())
    return [replace(sheet, columns=[*keys, *chain(*block)]) for block in blocks]


def _one_below_another(sheet: Sheet) -> Iterator[Sheet]:
    """Runs of rows that each fit a float."""
    starts = [0]
    for place in range(1, len(sheet.rows)):
        if _height(sheet.rows[starts[-1] : place + 1]) > _LINES_A_FLOAT:
            starts.append(place)
    for start, end in pairwise([*starts, None]):
        columns = [replace(column, entries=column.entries[start:end]) for column in sheet.columns]
        yield replace(sheet, columns=columns)


def _height(rows: Iterable[Sequence[Entry]]) -> int:
    """In lines, with six for the headings and rules."""
    return 6 + sum(max(len(_wrapped(entry.text)) for entry in row) for row in rows)


def _wrapped(text: str, length: int = _LONGEST_TEXT) -> list[str]:
    """Fewer characters go on a line if they are very wide, as code points are."""
    if (ems := ems_of(text)) > _WIDEST_TEXT:
        length = min(length, int(_WIDEST_TEXT * len(text) / ems))
    return [text] if len(text) <= length else textwrap.wrap(text, length)


def _heading_lines(text: str, room: int) -> list[str]:
    """A heading wraps to the characters below it, but keeps its words whole."""
    longest_word = max(map(len, text.split()), default=0)
    return _wrapped(text, min(max(room, longest_word, 10), _LONGEST_TEXT))


def _room(column: Column) -> int:
    return max((len(entry.text) for entry in column.entries), default=0)


def _spans(columns: Sequence[Column]) -> Iterator[tuple[list[str], list[int]]]:
    """The lines of each upper heading, and the places of the columns below it."""
    for span, run in groupby(range(len(columns)), lambda place: columns[place].span):
        places = list(run)
        yield _heading_lines(span, sum(max(_room(columns[at]), 6) + 1 for at in places)), places


def _table_width(columns: Sequence[Column]) -> float:
    def of(column: Column) -> float:
        cells = (_width(_wrapped(e.text)) * _BOLDNESS.get(e.mark, 1) for e in column.entries)
        return max([_width(_heading_lines(column.label, _room(column))), *cells])

    widths = list(map(of, columns))
    return sum(max(_width(span), sum(widths[p] for p in below)) for span, below in _spans(columns))


def _width(lines: Sequence[str]) -> float:
    """Of a cell, in Computer Modern, which is wider than Times."""
    return 2 * _PADDING + _TYPE_SIZE * max(map(ems_of, lines), default=0)


def _tabular(sheet: Sheet) -> str:
    sides = ["l" if column.is_key else "r" for column in sheet.columns]
    lines = [rf"\begin{{tabular}}{{{''.join(sides)}}}", r"\toprule"]
    if sheet.spans:
        spans = list(_spans(sheet.columns))
        cells = [
            rf"\multicolumn{{{len(places)}}}{{c}}{{{_stacked(span, 'c', 'b')}}}"
            for span, places in spans
        ]
        rules = [rf"\cmidrule(lr){{{at[0] + 1}-{at[-1] + 1}}}" for span, at in spans if any(span)]
        lines += [_row(cells), " ".join(rules)]
    headings = [_heading_lines(column.label, _room(column)) for column in sheet.columns]
    cells = [_stacked(text, side, "b") for text, side in zip(headings, sides, strict=True)]
    lines += [_row(cells), r"\midrule"]
    for place, row in enumerate(sheet.rows):
        lines += [r"\midrule"] if place and row[-1].is_apart else []
        lines.append(_row(map(_cell, row, sides)))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cell(entry: Entry, side: str) -> str:
    text = entry.text
    if isinstance(entry.value, int | float) and text.startswith("-"):
        text = "−" + text[1:]
    elif _INTERVAL.match(text):
        text = re.sub(r"(?<!e)-", "−", text)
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
