"""The two halves of an Arabic verse, each of which has the verse's meter.

Where they part is kept as the number of words in the first, which holds with diacritics or without.
"""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from data_prep.ragged import Ints, Ragged
from data_prep.verses.languages import Language

UNMARKED = 0
SPACE = b"\0"
_MARK = re.compile(r"[#*|=…\t]+|\.{2,}| {3,}")
# In letters and spaces, as in MetRec's training verses.
_IMBALANCE_SD = 3
_MOST_IMBALANCE = 10
_LONGEST_HALF = 32
_SINGLE_HALF = -2.0
"""The log prior that a line is one half, where that of a cut at its very middle is 0."""


def marked_cut(language: Language, text: str, symbols: bytes) -> int:
    """How many words stand before the mark between the halves; UNMARKED if there is none.

    Of several marks, the one nearest the middle counts. One in the first or last quarter is
    punctuation.
    """
    if not language.has_halves:
        return UNMARKED
    firsts = [language.to_symbols(text[: mark.start()]) for mark in _MARK.finditer(text)]
    first = min(firsts, key=lambda half: abs(2 * len(half) - len(symbols)), default=b"")
    if not len(symbols) / 4 < len(first) < 3 * len(symbols) / 4:
        return UNMARKED
    return first.count(SPACE) + 1


def halves(verses: Ragged, cuts: NDArray[np.int16]) -> tuple[Ragged, Ints]:
    """The halves, and the verse that each belongs to.

    An unmarked verse is cut at the space nearest its middle. One that is cut after its last word
    stays whole, as one of a single word does.
    """
    pieces, owners = [], []
    for row, (verse, cut) in enumerate(zip(verses.as_bytes(), cuts.tolist(), strict=True)):
        words = verse.split(SPACE)
        cut = int(_imbalances(words).argmin()) + 1 if cut == UNMARKED else cut
        own = [SPACE.join(half) for half in (words[:cut], words[cut:]) if half]
        pieces += own
        owners += [row] * len(own)
    return Ragged.of_bytes(pieces), np.array(owners, np.int64)


class Readings(NamedTuple):
    """Ways to cut some verses: for each way, its verse, its cut, and how likely it is a priori."""

    verses: Ints
    cuts: NDArray[np.int16]
    log_priors: NDArray[np.float32]


def readings(verses: Ragged, cuts: NDArray[np.int16]) -> Readings:
    """A marked verse has one. Another may part near its middle, or if short be a single half."""
    ways = [
        (row, *way)
        for row, (verse, cut) in enumerate(zip(verses.as_bytes(), cuts.tolist(), strict=True))
        for way in (_guessed_cuts(verse) if cut == UNMARKED else {cut: 0.0}).items()
    ]
    rows, ways_cuts, log_priors = np.array(ways).reshape(-1, 3).T
    return Readings(rows.astype(np.int64), ways_cuts.astype(np.int16), log_priors.astype("f4"))


def _guessed_cuts(verse: bytes) -> dict[int, float]:
    """Each with its log prior."""
    words = verse.split(SPACE)
    imbalances = _imbalances(words)
    cuts = {
        cut: -((imbalance / _IMBALANCE_SD) ** 2) / 2
        for cut, imbalance in enumerate(imbalances.tolist(), 1)
        if imbalance <= max(_MOST_IMBALANCE, imbalances.min())
    }
    if len(verse) <= _LONGEST_HALF:
        cuts[len(words)] = _SINGLE_HALF
    return cuts


def _imbalances(words: list[bytes]) -> Ints:
    """For a cut after each word, by how many symbols the halves differ."""
    ends: Ints = np.cumsum([len(word) + 1 for word in words])
    return np.abs(2 * ends - int(ends[-1]))
