"""Windows of word vectors around each token, made a batch at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from data_prep.ragged import Ints
from data_prep.tagged.sentence import TaggedSentence, lowered, normalised
from data_prep.vectors.table import Vectors

UNKNOWN = "<unknown>"
CASE_FLAGS = 4


@dataclass(frozen=True)
class Windows:
    """`words` (tokens, window) holds rows of `table`, whose first, of zeros, lies past the edge."""

    table: NDArray[np.float32]
    words: Ints

    @classmethod
    def of(
        cls, sentences: Sequence[TaggedSentence], vectors: Vectors, window: int, case_features: bool
    ) -> "Windows":
        """`vectors` must have one for `UNKNOWN`. An even window has the extra word on the left."""
        spelt = dict.fromkeys(word for sentence in sentences for word in sentence.words)
        row_of, known = {word: row for row, word in enumerate(spelt, 1)}, vectors.row_of
        rows = [
            next(known[key] for key in (lowered(word), normalised(word), UNKNOWN) if key in known)
            for word in spelt
        ]
        table = vectors.values[rows]
        if case_features:
            table = np.hstack([table, [_case(word) for word in spelt]], dtype=np.float32)
        edge = [0] * window
        padded = np.array(edge + [r for s in sentences for r in (*map(row_of.get, s.words), *edge)])
        around = np.flatnonzero(padded)[:, None] + np.arange(window) - window // 2
        return cls(np.pad(table, [(1, 0), (0, 0)]), padded[around])

    def __len__(self) -> int:
        return len(self.words)

    def features(self, rows: Ints) -> NDArray[np.float32]:
        return self.table[self.words[rows]].reshape(len(rows), -1)


def for_windows(vectors: Vectors) -> Vectors:
    """Scaled to a mean square of 1, whatever their source, and with one for unknown words."""
    scale = np.sqrt(np.mean(np.square(vectors.values, dtype=np.float64))) or 1
    scaled = Vectors(vectors.words, (vectors.values / scale).astype(np.float32))
    return scaled.with_stand_ins([UNKNOWN])


def _case(word: str) -> list[bool]:
    return [word[0].isupper(), word.isupper(), word.islower(), any(map(str.isdigit, word))]
