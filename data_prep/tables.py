"""Reading named columns from CSV, xlsx and JSON Lines files, as programs and people save them.

The csv module streams a file of millions of rows and knows each row's line, which pandas does not.
"""

import csv
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from xml.etree.ElementTree import ParseError

from data_prep.errors import DataError, excerpt
from data_prep.json_files import examples
from data_prep.text import raw_lines

Names = Mapping[str, Sequence[str]]
"""For each field that is wanted, the headings that it may have, the preferred first."""

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")

_SEPARATORS = ",;\t|"
_LINES_ABOVE_HEADER = 30


def read_columns(
    path: Path, names: Names, *, legacy: str
) -> Iterator[tuple[Path | str, int, list[str]]]:
    """Each row's file or sheet, line and wanted fields, stripped. The header comes first.

    Titles above the header, empty rows and repeats of the header are passed over.

    Args:
        legacy: the code page of a CSV file that is not Unicode.
    """
    if path.suffix.lower() == ".xlsx":
        tables = _sheets(path, names)
    else:
        tables = (_json if is_json(path) else _csv)(path, names, legacy)
    for source, rows in tables:
        number, header = next(rows)
        places = _places(header, names, f"{source}, line {number}")
        assert places
        yield source, number, [header[place].strip() for place in places]
        for number, row in rows:
            if row == header or not any(field.strip() for field in row):
                continue
            if len(row) <= max(places) or any(field.strip() for field in row[len(header) :]):
                cause = f"{len(row)} fields, but the header has {len(header)}"
                raise DataError.at(source, number, f"{cause}; is a quote or a separator astray?")
            yield source, number, [row[place].strip() for place in places]


def is_json(path: Path) -> bool:
    return any(suffix.lower() in JSON_SUFFIXES for suffix in path.suffixes[-2:])


_Rows = Iterator[tuple[int, list[str]]]


def _places(row: Sequence[str], names: Names, where: str) -> list[int] | None:
    """Where the wanted fields stand, if this row is the header."""
    headings = [_plain(field) for field in row]
    matching = [
        [name for name in map(_plain, known) if name in headings] for known in names.values()
    ]
    if not all(matching):
        return None
    found = [preferred for preferred, *_ in matching]
    for heading in found:
        if headings.count(heading) > 1:
            raise DataError(f"{where}: two columns are called {heading!r}")
    return [headings.index(heading) for heading in found]


def _plain(heading: str) -> str:
    return " ".join(heading.replace("_", " ").strip("\ufeff\u200e\u200f").casefold().split())


def _no_header(path: Path, names: Names, first: str) -> DataError:
    wanted = " and ".join(f"{kind} ({' or '.join(known)})" for kind, known in names.items())
    begins = f"it begins with {excerpt(first.strip())}" if first.strip() else "it is empty"
    return DataError(f"{path}: no header names the columns for {wanted}; {begins}")


def _csv(path: Path, names: Names, legacy: str) -> Iterator[tuple[Path | str, _Rows]]:
    lines = raw_lines(path, legacy=legacy)
    first = ""
    for number, line in islice(lines, _LINES_ABOVE_HEADER):
        first = first.strip() or line
        for separator in _SEPARATORS:
            row = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])
            if _places(row, names, f"{path}, line {number}"):
                rest = chain([line], (text for _, text in lines))
                yield path, _csv_rows(path, rest, separator, number)
                return
    raise _no_header(path, names, first)


def _csv_rows(path: Path, lines: Iterator[str], separator: str, start: int) -> _Rows:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = start
    try:
        for row in reader:
            yield number, row
            number = start + reader.line_num
    except csv.Error as error:
        raise DataError.at(path, number, f"broken quoting: {error}") from None


def _json(path: Path, names: Names, legacy: str) -> Iterator[tuple[Path | str, _Rows]]:
    """The first object's keys are the header."""
    objects = examples(raw_lines(path, legacy=legacy), path)
    number, first = next(objects, (1, {}))
    keys = list(first)
    if not (places := _places(keys, names, f"{path}, line {number}")):
        raise _no_header(path, names, ", ".join(keys))
    header = [keys[place] for place in places]
    rows = (
        (line, [_json_field(example, key, path, line) for key in header])
        for line, example in chain([(number, first)], objects)
    )
    yield path, chain([(number, header)], rows)


def _json_field(example: Mapping[str, object], key: str, path: Path, line: int) -> str:
    value = example.get(key, [])
    if isinstance(value, list | dict):
        raise DataError.at(path, line, f"expected a text or a number under {key!r}")
    return _text(int(value) if isinstance(value, float) and value.is_integer() else value)


def _sheets(path: Path, names: Names) -> Iterator[tuple[Path | str, _Rows]]:
    """Every sheet that has the header."""
    import openpyxl

    try:
        with path.open("rb") as file:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            first, found = "", False
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs state them wrongly
                source = f"{path}, sheet {sheet.title}" if len(book.worksheets) > 1 else path
                texts = ([_text(value) for value in row] for row in sheet.values)
                rows = enumerate(texts, 1)
                for number, row in islice(rows, _LINES_ABOVE_HEADER):
                    first = first or " ".join(row).strip()
                    if _places(row, names, f"{source}, line {number}"):
                        found, width = True, len(row)
                        # A sheet leaves out trailing empty cells, and may have notes beside it.
                        even = [(n, (cells + [""] * width)[:width]) for n, cells in rows]
                        yield source, iter([(number, row), *even])
                        break
    except (OSError, KeyError, zipfile.BadZipFile, ParseError) as error:
        raise DataError(f"{path}: cannot be read as an xlsx workbook: {error}") from error
    if not found:
        raise _no_header(path, names, first)


def _text(value: object) -> str:
    return "" if value is None else str(value)
