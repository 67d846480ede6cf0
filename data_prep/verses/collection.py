"""Verses as trials share them: cleaned, free of repeats, split, and stored as bytes."""

import hashlib
import html
import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from data_prep.errors import DataError, excerpt, note
from data_prep.ragged import Ints, Ragged
from data_prep.splits import TEST, TRAIN, VALIDATION, grouped_parts, stratified_parts
from data_prep.verses.arabic import METERS, TRIMMED, meter_named
from data_prep.verses.halves import marked_cut
from data_prep.verses.languages import LANGUAGES, Language
from data_prep.verses.reader import Columns, Row, read_rows

LONGEST_VERSE = 500
"""The most symbols that a verse may have."""
MOST_CLASSES = 100
_FEWEST_OF_A_LABEL = 3
_CONFLICT = "conflicting labels"
_MARKUP = re.compile(
    r"</?(?:br|p|b|i|u|em|strong|span|div|a)\b[^<>]*>|\x1b\[[\d;]*m", re.IGNORECASE
)


@dataclass(frozen=True)
class Verses:
    """A data set.

    Attributes:
        cuts: the words before the mark between each verse's halves; see `halves`.
        labels: each verse's place in `classes`.
        parts: TRAIN, VALIDATION or TEST for each verse.
        dropped: how many rows were left out, by cause.
    """

    language: str
    symbols: Ragged
    cuts: NDArray[np.int16]
    labels: NDArray[np.int16]
    parts: NDArray[np.int8]
    classes: Sequence[str]
    has_own_test: bool = False
    dropped: dict[str, int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.labels)

    def select(self, rows: Ints) -> "Verses":
        symbols, labels, parts = self.symbols.select(rows), self.labels[rows], self.parts[rows]
        return replace(self, symbols=symbols, cuts=self.cuts[rows], labels=labels, parts=parts)

    def kept_classes(self, trimming: bool) -> list[str]:
        return [name for name in self.classes if not (trimming and name in TRIMMED)]

    def rows(self, part: int, trimming: bool) -> Ints:
        kept = np.isin(self.classes, self.kept_classes(trimming))
        return np.flatnonzero((self.parts == part) & kept[self.labels])

    def read(self, rows: Ints, diacritics: bool) -> Ragged:
        return LANGUAGES[self.language].as_read(self.symbols.select(rows), diacritics)

    def digest(self) -> str:
        """Of all but the cuts, which the paper's networks do not read."""
        digest = hashlib.sha256("\n".join([self.language, *self.classes]).encode())
        for values in (self.symbols.values, self.symbols.offsets, self.labels, self.parts):
            digest.update(np.ascontiguousarray(values).data)
        return digest.hexdigest()


def read_verses(path: Path, language: str, columns: Columns) -> Verses:
    """Split 80/10/10, by poet if `columns` asks for poets. Parts of the data's own stay apart."""
    found = _Gathered(LANGUAGES[language])
    found.add(read_rows(path, columns, LANGUAGES[language].code_page))
    found.check(path)
    classes = sorted(found.classes)
    renumbered = np.array([classes.index(name) for name in found.classes], np.int16)
    verses = Verses(
        language,
        Ragged.with_lengths(np.frombuffer(found.symbols, np.uint8), np.diff(found.offsets)),
        np.array(found.cuts, np.int16),
        renumbered[np.array(found.labels)],
        np.array(found.parts, np.int8),
        classes,
        TEST in found.parts,
        dict(found.dropped),
    )
    kept = np.delete(np.arange(len(verses)), list(found.contradicted))
    if found.contradicted:
        verses = verses.select(kept)
    if columns.with_poets:
        if len(found.poets) < 3:
            raise DataError(f"{path}: names {len(found.poets)} poets; a split by poet needs 3")
        parts = grouped_parts(np.array(found.poet_of)[kept], [8, 1, 1])
    else:
        parts = _completed_split(verses)
    if len(np.unique(parts)) < 3:
        raise DataError(f"{path}: has {len(verses)} usable verses, too few to split three ways")
    return replace(verses, parts=parts)


def _completed_split(verses: Verses) -> NDArray[np.int8]:
    """A tenth of the training verses for each part that the data lacks."""
    lacking = [part for part in (VALIDATION, TEST) if part not in verses.parts]
    parts, is_dealt = verses.parts.copy(), verses.parts == TRAIN
    dealt = stratified_parts(verses.labels[is_dealt], [10 - len(lacking), *[1] * len(lacking)])
    parts[is_dealt] = np.array([TRAIN, *lacking])[dealt]
    return parts


def checked_verse(language: Language, text: str, source: object, line: int) -> tuple[bytes, int]:
    """The verse's symbols, without any markup that scraping left in it; and its cut."""
    plain = html.unescape(_MARKUP.sub(" ", text[: 10 * LONGEST_VERSE]))
    symbols = language.to_symbols(plain)
    if len(symbols) > LONGEST_VERSE or len(text) > 10 * LONGEST_VERSE:
        cause = f"a verse may have {LONGEST_VERSE} letters and spaces, and this one has more"
        raise DataError.at(source, line, f"{cause}: {excerpt(text)}")
    return symbols, marked_cut(language, plain, symbols)


class _Gathered:
    """Rows as they stream in, held in compact arrays.

    Attributes:
        contradicted: the places of the verses that a later copy gave another label.
    """

    def __init__(self, language: Language) -> None:
        self.language = language
        self.symbols, self.offsets, self.parts = bytearray(), array("q", [0]), array("b")
        self.labels, self.poet_of, self.cuts = array("h"), array("i"), array("h")
        self.classes: dict[str, int] = {}
        self.poets: dict[str, int] = {}
        self.dropped: Counter[str] = Counter()
        self.contradicted: set[int] = set()
        self._sources: list[object] = []
        self._lines = array("i")
        self._names: dict[str, str] = {}
        self._first: dict[str, Row] = {}
        self._unreadable: list[Row] = []

    def add(self, rows: Iterable[Row]) -> None:
        """No two verses keep the same letters, unless both are test verses. Those come first."""
        place_of: dict[bytes, int] = {}
        bare = self.language.bare_letters().tobytes()
        not_letters = bytes([0, *range(self.language.symbols, 256)])
        for row in rows:
            symbols, cut = checked_verse(self.language, row.text, row.source, row.line)
            letters = symbols.translate(bare, not_letters)
            if not symbols:
                self.dropped[f"no {self.language.name} letter"] += 1
                self._unreadable = self._unreadable or [row]
            elif row.is_foreign:
                self.dropped["no classical meter"] += 1
            elif not row.label:
                raise DataError.at(row.source, row.line, f"{excerpt(row.text)} has no label")
            elif letters in place_of and row.part != TEST:
                self._drop_copy(row, symbols, place_of[letters])
            else:
                place_of[letters] = len(self.labels)
                self.symbols += symbols
                self.offsets.append(len(self.symbols))
                self.cuts.append(cut)
                self.labels.append(self._class_of(row))
                self.poet_of.append(self.poets.setdefault(row.poet, len(self.poets)))
                self.parts.append(row.part)
                self._sources.append(row.source)
                self._lines.append(row.line)

    def check(self, path: Path) -> None:
        unreadable = self.dropped[f"no {self.language.name} letter"]
        if unreadable > len(self.labels):
            row = self._unreadable[0]
            raise DataError.at(
                row.source,
                row.line,
                f"{excerpt(row.text)} has no {self.language.name} letter, like {unreadable - 1:,} "
                "other rows. Check --language, --text-column and the file's encoding",
            )
        if len(self.classes) < 2:
            raise DataError(
                f"{path}: has verses of {len(self.classes)} meters; it needs two or more"
            )
        sizes = np.bincount(np.delete(self.labels, list(self.contradicted)), minlength=MOST_CLASSES)
        for name, number in self.classes.items():
            if sizes[number] < _FEWEST_OF_A_LABEL and name not in METERS:
                row = self._first[name]
                cause = f"the label {excerpt(row.label)} has fewer than {_FEWEST_OF_A_LABEL} verses"
                raise DataError.at(row.source, row.line, f"{cause}; correct it, or remove them")

    def _drop_copy(self, row: Row, symbols: bytes, earlier: int) -> None:
        """Where the labels differ, neither is trusted; unless the diacritics differ too.

        Other diacritics can make another meter. A verse of the data's own test set always stays.
        """
        agrees = self.classes.get(self._name_of(row)) == self.labels[earlier]
        if agrees and earlier not in self.contradicted:
            self.dropped["repeats"] += 1
            return
        if _CONFLICT not in self.dropped:
            label = list(self.classes)[self.labels[earlier]]
            note(
                f"{row.source}, line {row.line}: {excerpt(row.text)} is labelled "
                f"{self._name_of(row)}, but {label} at line {self._lines[earlier]} of "
                f"{self._sources[earlier]}. The report counts such rows, which are left out"
            )
        self.dropped[_CONFLICT] += 1
        is_identical = symbols == self.symbols[self.offsets[earlier] : self.offsets[earlier + 1]]
        if is_identical and self.parts[earlier] != TEST and earlier not in self.contradicted:
            self.contradicted.add(earlier)
            self.dropped[_CONFLICT] += 1

    def _name_of(self, row: Row) -> str:
        if row.label not in self._names:
            name = meter_named(row.label) if self.language.marks else None
            plain = unicodedata.normalize("NFKC", row.label).casefold()
            self._names[row.label] = name or " ".join(plain.split())
        return self._names[row.label]

    def _class_of(self, row: Row) -> int:
        name = self._name_of(row)
        if name not in self.classes:
            if len(self.classes) == MOST_CLASSES:
                cause = f"more than {MOST_CLASSES} different labels; check --label-column"
                raise DataError.at(row.source, row.line, cause)
            self.classes[name], self._first[name] = len(self.classes), row
        return self.classes[name]
