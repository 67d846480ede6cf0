"""A sheet as Markdown or CSV. In each, a user's text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import product

from papertune.report.tables.sheet import Entry, Sheet
from papertune.spec.spaces.params import Value, show


def markdown_text(text: str) -> str:
    text = re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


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

    def cell(entry: Entry) -> str:
        text = markdown_text(entry.text)
        return f"**{text}**" if entry.mark == "best" else f"*{text}*" if entry.is_absent else text

    lines = [
        f"**{markdown_text(sheet.title)}**",
        "",
        line(markdown_text(column.heading) for column in sheet.columns),
        line(":--" if column.is_key else "--:" for column in sheet.columns),
        *(line(map(cell, row)) for row in sheet.rows),
    ]
    if sheet.notes:
        lines += ["", markdown_text(" ".join(sheet.notes))]
    return "\n".join(lines) + "\n"


def to_csv(sheet: Sheet) -> str:
    """A number a field: a score's SD, n and mark get columns of their own, where any has one."""
    fields = []
    for column, part in product(sheet.columns, ("value", "sd", "n", "mark")):
        values = [getattr(entry, part) for entry in column.entries]
        if part == "value" or any(value not in (None, "") for value in values):
            heading = column.heading + ("" if part == "value" else f": {part}")
            rounded = (float(f"{v:.10g}") if isinstance(v, float) else v for v in values)
            fields.append([heading, *rounded])
    return csv_text(zip(*fields, strict=True))
