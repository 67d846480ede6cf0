"""The files that hold verses: MetRec's layout, and tables with a text and a label column."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from data_prep.errors import DataError, excerpt
from data_prep.tables import read_columns
from data_prep.text import Source, numbered_lines
from data_prep.verses.arabic import meter_named

_APCD_LABEL = "البحر"
_TEXT = ("البيت", "Bayt_Text", "Verse", "text")
_LABEL = (_APCD_LABEL, "Bahr", "Meter", "label")
_POET = ("الشاعر", "poet")
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".zip", ".gz", ".bz2", ".xz")
_METREC_FILES = ("labels.txt", "train.txt", "test.txt")


class Row(NamedTuple):
    """A verse as a file gives it.

    Attributes:
        is_foreign: its label is one of those in APCD's column that name no classical meter.
    """

    source: Source | str
    line: int
    text: str
    label: str
    poet: str = ""
    is_test: bool = False
    is_foreign: bool = False


@dataclass(frozen=True)
class Columns:
    """The headings that the user has named, and whether poets are needed."""

    text: str | None = None
    label: str | None = None
    poet: str | None = None
    with_poets: bool = False


def read_rows(path: Path, columns: Columns, code_page: str) -> Iterator[Row]:
    """The verses of a file, or of every table in a folder and below it."""
    if (folder := _metrec_folder(path)) is not None:
        if columns.with_poets:
            raise DataError(f"{path}: MetRec's layout names no poets, so cannot be split by poet")
        yield from _metrec_rows(folder, code_page)
    elif path.is_dir():
        files = [
            file
            for file in sorted(path.rglob("*"))
            if file.suffix.lower() in _TABLE_SUFFIXES and not file.name.startswith((".", "~$"))
        ]
        if not files:
            raise DataError(f"{path}: holds no CSV, xlsx or zip file")
        for file in files:
            yield from read_rows(file, columns, code_page)
    else:
        yield from _table_rows(path, columns, code_page)


def _table_rows(path: Path, columns: Columns, code_page: str) -> Iterator[Row]:
    names: dict[str, Sequence[str]] = {
        "--text-column": [columns.text] if columns.text else _TEXT,
        "--label-column": [columns.label] if columns.label else _LABEL,
    }
    if columns.with_poets:
        names["--poet-column"] = [columns.poet] if columns.poet else _POET
    foreign: dict[str, bool] = {}
    current, classical_only = None, False
    for source, line, (text, label, *poet) in read_columns(path, names, legacy=code_page):
        if source != current:  # a header
            current, classical_only = source, label == _APCD_LABEL
            continue
        if label not in foreign:
            foreign[label] = meter_named(label) is None
        yield Row(
            source, line, text, label, "".join(poet), False, classical_only and foreign[label]
        )


def _metrec_folder(path: Path) -> Source | None:
    """The folder, on disk or in a zip, that holds MetRec's three files."""
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            found = [name for name in archive.namelist() if Path(name).name == _METREC_FILES[0]]
        return zipfile.Path(path, found[0].removesuffix(_METREC_FILES[0])) if found else None
    if path.is_dir():
        return next((labels.parent for labels in sorted(path.rglob(_METREC_FILES[0]))), None)
    beside = path.name in _METREC_FILES and (path.parent / _METREC_FILES[0]).exists()
    return path.parent if beside else None


def _metrec_rows(folder: Source, code_page: str) -> Iterator[Row]:
    labels, train, test = (folder / name for name in _METREC_FILES)
    names = [line for _, line in numbered_lines(labels, legacy=code_page)]
    for file in (test, train):
        for number, line in numbered_lines(file, legacy=code_page):
            found = re.match(r"(\d{1,4})(\s|$)", line)
            if not found or int(found[1]) >= len(names):
                cause = f"expected a label's index from 0 to {len(names) - 1}, then the verse"
                raise DataError.at(file, number, f"{cause}; found {excerpt(line)}")
            yield Row(file, number, line[found.end() :], names[int(found[1])], "", file is test)
