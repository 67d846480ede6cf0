"""The files that hold verses: MetRec's layout, and tables with a text and a label column."""

import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from data_prep.errors import DataError, excerpt, note
from data_prep.json_files import (
    HOW_TO_NAME,
    NAME_FILES,
    class_name,
    described_classes,
    listed_classes,
)
from data_prep.parts import parts_in
from data_prep.splits import TEST, TRAIN, VALIDATION
from data_prep.tables import JSON_SUFFIXES, is_json, read_columns
from data_prep.text import Source, numbered_lines
from data_prep.verses.arabic import meter_named

_APCD_LABEL = "البحر"
_TEXT = ("البيت", "Bayt_Text", "Verse", "text")
_LABEL = (_APCD_LABEL, "Bahr", "Meter", "label")
_POET = ("الشاعر", "poet")
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".zip", ".gz", ".bz2", ".xz", *JSON_SUFFIXES)
_PARTS = {"train": TRAIN, "validation": VALIDATION, "test": TEST}
_CLASS_NUMBER = re.compile(r"-?[0-9]{1,9}")
_METREC_FILES = ("labels.txt", "train.txt", "test.txt")


class Row(NamedTuple):
    """A verse as a file gives it.

    Attributes:
        part: the one that its file is for. Without a split of the data's own, all are TRAIN.
        is_foreign: its label is one of those in APCD's column that name no classical meter.
    """

    source: Source | str
    line: int
    text: str
    label: str
    poet: str = ""
    part: int = TRAIN
    is_foreign: bool = False


@dataclass(frozen=True)
class Columns:
    """The headings that the user has named, and whether poets are needed."""

    text: str | None = None
    label: str | None = None
    poet: str | None = None
    with_poets: bool = False


def read_rows(path: Path, columns: Columns, code_page: str) -> Iterator[Row]:
    """The verses of a file, or of every table in a folder and below it. Test verses come first."""
    if (folder := _metrec_folder(path)) is not None:
        if columns.with_poets:
            raise DataError(f"{path}: MetRec's layout names no poets, so cannot be split by poet")
        yield from _metrec_rows(folder, code_page)
    elif path.is_dir():
        files = _tables_in(path)
        parts = {} if columns.with_poets else _own_split(files, path)
        for file in sorted(files, key=lambda file: -parts.get(file, TRAIN)):
            for row in read_rows(file, columns, code_page):
                yield row._replace(part=parts[file]) if parts else row
    else:
        yield from _table_rows(path, columns, code_page)


def _tables_in(folder: Path) -> list[Path]:
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.suffix.lower() in _TABLE_SUFFIXES and not file.name.startswith((".", "~$"))
        if file.name not in NAME_FILES
    ]
    if not files:
        raise DataError(f"{folder}: holds no CSV, xlsx, JSON Lines or zip file")
    return files


def _own_split(files: Sequence[Path], folder: Path) -> dict[Path, int]:
    """Each file's part, by its name; nothing, unless one is named for training."""
    named = {
        file: [_PARTS[part] for part in parts_in(str(file.relative_to(folder)))] for file in files
    }
    if [TRAIN] not in named.values():
        return {}
    return {file: min(parts, default=TRAIN) for file, parts in named.items()}


def _table_rows(path: Path, columns: Columns, code_page: str) -> Iterator[Row]:
    names: dict[str, Sequence[str]] = {
        "--text-column": [columns.text] if columns.text else _TEXT,
        "--label-column": [columns.label] if columns.label else _LABEL,
    }
    if columns.with_poets:
        names["--poet-column"] = [columns.poet] if columns.poet else _POET
    foreign: dict[str, bool] = {}
    current, classical_only, classes = None, False, None
    may_be_numbered = is_json(path)
    for source, line, (text, label, *poet) in read_columns(path, names, legacy=code_page):
        if source != current:  # a header
            current, heading, classical_only = source, label, label == _APCD_LABEL
            continue
        if may_be_numbered and _CLASS_NUMBER.fullmatch(label):
            classes = _classes(path, heading) if classes is None else classes
            label = _named(int(label), classes, path, line)
        if label not in foreign:
            foreign[label] = meter_named(label) is None
        yield Row(
            source, line, text, label, "".join(poet), TRAIN, classical_only and foreign[label]
        )


def _classes(path: Path, key: str) -> Mapping[int, str]:
    names = described_classes(path, key) or listed_classes(path)
    if not names:
        note(f"{path}: its labels are class numbers, so no meter is known by name. {HOW_TO_NAME}")
    return names


def _named(number: int, classes: Mapping[int, str], path: Path, line: int) -> str:
    """`datasets` writes -1 where a label is withheld."""
    if number < 0:
        return ""
    return class_name(number, classes, path, line) if classes else str(number)


def _metrec_folder(path: Path) -> Source | None:
    """The folder, on disk or in a zip, that holds MetRec's three files."""
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            found = [name for name in archive.namelist() if Path(name).name == _METREC_FILES[0]]
        return zipfile.Path(path, found[0].removesuffix(_METREC_FILES[0])) if found else None
    if path.is_dir():
        folders = (labels.parent for labels in sorted(path.rglob(_METREC_FILES[0])))
        return next(filter(_names_metrecs_classes, folders), None)
    beside = path.name in _METREC_FILES and (path.parent / _METREC_FILES[0]).exists()
    return path.parent if beside else None


def _names_metrecs_classes(folder: Path) -> bool:
    """A labels.txt may instead name the classes of some JSON Lines."""
    return (folder / _METREC_FILES[1]).exists() or not any(map(is_json, folder.iterdir()))


def _metrec_rows(folder: Source, code_page: str) -> Iterator[Row]:
    labels, train, test = (folder / name for name in _METREC_FILES)
    names = [line for _, line in numbered_lines(labels, legacy=code_page)]
    for file, part in ((test, TEST), (train, TRAIN)):
        for number, line in numbered_lines(file, legacy=code_page):
            found = re.match(r"(\d{1,4})(\s|$)", line)
            if not found or int(found[1]) >= len(names):
                cause = f"expected a label's index from 0 to {len(names) - 1}, then the verse"
                raise DataError.at(file, number, f"{cause}; found {excerpt(line)}")
            yield Row(file, number, line[found.end() :], names[int(found[1])], "", part)
