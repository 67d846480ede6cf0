"""The two halves of an Arabic verse, each of which has the verse's meter.

Where they part is kept as the number of words in the first, which holds with diacritics or without.
"""

import re

import numpy as np
from numpy.typing import NDArray

from data_prep.ragged import Ints, Ragged
from data_prep.verses.languages import Language

UNMARKED = 0
_SPACE = b"\0"
_MARK = re.compile(r"[#*|=…\t]+|\.{2,}| {3,}")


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
    return first.count(_SPACE) + 1


def halves(verses: Ragged, cuts: NDArray[np.int16]) -> tuple[Ragged, Ints]:
    """The halves, and the verse that each belongs to.

    An unmarked verse is cut at the space nearest its middle. One of a single word stays whole.
    """
    pieces, owners = [], []
    for row, cut in enumerate(cuts.tolist()):
        verse = verses.values[verses.offsets[row] : verses.offsets[row + 1]].tobytes()
        words = verse.split(_SPACE)
        cut = _middle(words) if cut == UNMARKED else cut
        own = [_SPACE.join(half) for half in (words[:cut], words[cut:]) if half]
        pieces += own
        owners += [row] * len(own)
    return Ragged.with_lengths(
        np.frombuffer(b"".join(pieces), np.uint8), np.array([len(piece) for piece in pieces])
    ), np.array(owners)


def _middle(words: list[bytes]) -> int:
    """How many words make the first half most nearly as long as the second."""
    ends = np.cumsum([len(word) + 1 for word in words])
    return int(np.abs(2 * ends - ends[-1]).argmin()) + 1
