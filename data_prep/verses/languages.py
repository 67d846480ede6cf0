"""Each language's symbols, and the paper's three ways to encode them."""

import re
import string
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from data_prep.ragged import Ragged
from data_prep.verses import arabic

_ENGLISH = " " + string.ascii_lowercase + "'"
_ENGLISH_CODES = bytes.maketrans(_ENGLISH.encode(), bytes(range(len(_ENGLISH))))
_ENGLISH_SPELLINGS = str.maketrans({"’": "'", "‘": "'", "ʼ": "'", "æ": "ae", "œ": "oe"})


@dataclass(frozen=True)
class Language:
    """A script.

    Attributes:
        to_symbols: from a verse to its symbols; none if it has no letter of the script.
        letters: how many there are besides the space.
        marks: how many diacritics a letter may take.
        code_page: what Windows saves the script in, when not in Unicode.
        has_halves: whether a verse is two halves, each in the whole verse's meter.
    """

    name: str
    to_symbols: Callable[[str], bytes]
    letters: int
    marks: int
    code_page: str
    has_halves: bool = False

    @property
    def symbols(self) -> int:
        return 1 + self.letters * (1 + self.marks)

    def bare_letters(self) -> NDArray[np.uint8]:
        """For each symbol, and each that factoring adds, the symbol of its letter alone."""
        return np.concatenate([[0], np.arange(255) % self.letters + 1]).astype(np.uint8)

    def as_read(self, verses: Ragged, diacritics: bool) -> Ragged:
        """Stored verses as a network gets them: factored, or as if never marked."""
        added = verses.values >= self.symbols
        if diacritics:  # an added letter is the one with the last mark, the sukun
            return Ragged(verses.values - added * np.uint8(self.letters), verses.offsets)
        plain = verses.where(~added)
        return Ragged(self.bare_letters()[plain.values], plain.offsets)

    def encoding(self, kind: str, diacritics: bool) -> NDArray[np.float32]:
        """(symbols, places). No symbol is all zeros, and places that none uses are left out."""
        symbols = np.arange(self.symbols if diacritics else 1 + self.letters)
        table: NDArray[Any]
        if kind == "binary":
            table = (symbols[:, None] + 1) >> np.arange(8) & 1
        elif kind == "two-hot":
            marks = np.eye(1 + self.marks)[np.maximum(symbols - 1, 0) // self.letters, 1:]
            table = np.hstack([np.eye(1 + self.letters)[self.bare_letters()[symbols]], marks])
        else:
            table = np.eye(len(symbols))
        return np.ascontiguousarray(table[:, table.any(axis=0)], np.float32)


def _english_symbols(text: str) -> bytes:
    """Accents are dropped; other marks and digits part words, as spaces do."""
    decomposed = unicodedata.normalize("NFKD", text.casefold().translate(_ENGLISH_SPELLINGS))
    words = re.findall("[a-z']*[a-z][a-z']*", re.sub("[\u0300-\u036f\xad]", "", decomposed[:5000]))
    return " ".join(words).encode().translate(_ENGLISH_CODES)


LANGUAGES = {
    "arabic": Language(
        "Arabic",
        arabic.to_symbols,
        len(arabic.LETTERS),
        len(arabic.MARKS),
        "cp1256",
        has_halves=True,
    ),
    "english": Language("English", _english_symbols, len(_ENGLISH) - 1, 0, "cp1252"),
}
