"""A sheet as Markdown, LaTeX or CSV. In each, a user's text stays text."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence

from papertune.report.sheet import Entry, Sheet
from papertune.spec.params import Value, show

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    # After \\ or \midrule, these would be read as an argument.
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "†": r"$^\dagger$",
    "×": r"$\times$",
    "−": "$-$",
    "–": "--",
    "—": "---",
}
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau"
_LATEX |= {
    unicodedata.lookup(f"GREEK SMALL LETTER {name.replace('lambda', 'lamda')}"): f"$\\{name}$"
    for name in _GREEK.split()
}
_ACCENTED = re.compile("[a-zA-Z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]")


def markdown_text(text: str) -> str:
    text = re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def latex_text(text: str) -> str:
    """A character that plain pdflatex has no glyph for is written as its code point."""

    def escaped(character: str) -> str:
        if character in _LATEX:
            return _LATEX[character]
        accented = character < "\u0100" and _ACCENTED.fullmatch(
            unicodedata.normalize("NFD", character)
        )
        return character if " " <= character <= "~" or accented else f"U+{ord(character):04X}"

    pieces = re.split(r"(?<=-)(?=-)", " ".join(text.split()))
    return "{}".join("".join(map(escaped, piece)) for piece in pieces)


def csv_text(rows: Iterable[Sequence[Value | None]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def field(value: Value | None) -> str:
        if isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r")):
            return "'" + value
        return "" if value is None else show(value)

    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(field, row) for row in rows)
    return buffer.getvalue()


def to_markdown(sheet: Sheet) -> str:
    def line(texts: Iterable[str]) -> str:
        return f"| {' | '.join(texts)} |"

    def config(entry: Entry) -> str:
        text = markdown_text(entry.text)
        return f"**{text}**" if entry.mark == "best" else f"*{text}*" if _is_absent(entry) else text

    lines = [
        f"**{markdown_text(sheet.title)}**",
        "",
        line(markdown_text(column.heading) for column in sheet.columns),
        line(":--" if column.is_key else "--:" for column in sheet.columns),
        *(line(map(config, row)) for row in sheet.rows),
    ]
    if sheet.notes:
        lines += ["", markdown_text(" ".join(sheet.notes))]
    return "\n".join(lines) + "\n"


def to_latex(sheet: Sheet) -> str:
    """A float for a document that loads booktabs and graphicx. A wide one shrinks to fit."""

    def line(texts: Iterable[str]) -> str:
        return " & ".join(texts) + r" \\"

    def config(entry: Entry) -> str:
        text = latex_text(entry.text)
        if isinstance(entry.value, int | float) and text.startswith("-"):
            text = "$-$" + text[1:]
        if entry.mark == "best":
            return rf"\textbf{{{text}}}"
        return rf"\emph{{{text}}}" if _is_absent(entry) else text

    head, rules, first = [], [], 1
    for span, width in sheet.spans:
        head.append(rf"\multicolumn{{{width}}}{{c}}{{{latex_text(span)}}}")
        if span:
            rules.append(rf"\cmidrule(lr){{{first}-{first + width - 1}}}")
        first += width
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table}[htbp]",
        r"\centering",
        rf"\caption{{{latex_text(sheet.title)}}}",
        rf"\label{{tab:{re.sub(r'[^A-Za-z0-9.-]+', '-', sheet.name)}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{''.join('l' if c.is_key else 'r' for c in sheet.columns)}}}",
        r"\toprule",
        *([line(head), " ".join(rules)] if head else []),
        line(latex_text(column.label) for column in sheet.columns),
        r"\midrule",
        *(line(map(config, row)) for row in sheet.rows),
        r"\bottomrule",
        r"\end{tabular}}",
    ]
    if sheet.notes:
        notes = latex_text(" ".join(sheet.notes))
        lines.append(rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {notes}}}")
    return "\n".join([*lines, r"\end{table}"]) + "\n"


def to_csv(sheet: Sheet) -> str:
    """A number a field: a score's SD, n and mark get columns of their own, where any has one."""
    parts = [
        (place, part)
        for place in range(len(sheet.columns))
        for part in ("value", "sd", "n", "mark")
        if part == "value" or any(getattr(row[place], part) not in (None, "") for row in sheet.rows)
    ]
    header = [
        sheet.columns[place].heading + ("" if part == "value" else f": {part}")
        for place, part in parts
    ]

    def rounded(value: Value | None) -> Value | None:
        return float(f"{value:.10g}") if isinstance(value, float) else value

    rows = [[rounded(getattr(row[place], part)) for place, part in parts] for row in sheet.rows]
    return csv_text([header, *rows])


def _is_absent(entry: Entry) -> bool:
    return entry.value is None and bool(entry.text)
