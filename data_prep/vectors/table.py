"""A table of word vectors."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from data_prep.errors import DataError


@dataclass(frozen=True)
class Vectors:
    """`values` (words, dimensions) holds a row for each of `words`."""

    words: tuple[str, ...]
    values: NDArray[np.float32]

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def require(self, words: Iterable[str], source: str, user: str) -> None:
        """Refuse the table if it has no usable vector for one of `words`."""
        missing = [
            word
            for word in words
            if word not in self.row_of or not self.values[self.row_of[word]].any()
        ]
        if missing:
            more = f" and {len(missing) - 10} more" if len(missing) > 10 else ""
            raise DataError(
                f"{source}: no vector, or one of zeros, for {len(missing)} of the words in {user}: "
                f"{', '.join(map(repr, missing[:10]))}{more}"
            )

    def with_stand_ins(self, words: Sequence[str]) -> "Vectors":
        """Add a fixed random vector, seeded by its spelling, for each of `words` that has none."""
        added = [word for word in words if word not in self.row_of]
        rows = [
            np.random.default_rng(list(word.encode())).standard_normal(self.values.shape[1])
            for word in added
        ]
        return Vectors((*self.words, *added), np.vstack([self.values, *rows], dtype=np.float32))

    def projected(self, dimensions: int) -> "Vectors":
        """On their first principal axes, if they have more dimensions than that."""
        if dimensions >= self.values.shape[1]:
            return self
        centred = self.values - self.values.mean(axis=0, dtype=np.float64)
        axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :dimensions]
        return Vectors(self.words, (centred @ axes).astype(np.float32))

    def unit_rows(self, words: Sequence[str]) -> NDArray[np.float64]:
        """The vectors of `words`, each scaled to length 1."""
        rows = self.values[[self.row_of[word] for word in words]].astype(np.float64)
        scaled: NDArray[np.float64] = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        return scaled

    def digest(self, words: Sequence[str]) -> str:
        """SHA-256 of the vectors of `words`, the same in whatever format they were read."""
        rows = self.values[[self.row_of[word] for word in words]]
        return hashlib.sha256(repr(list(words)).encode() + rows.astype("<f4").tobytes()).hexdigest()

    def write_text(self, path: Path) -> None:
        """Write word2vec's text format, with enough digits to read float32 back exactly."""
        with path.open("w", encoding="utf-8", newline="\n") as file:
            file.write("{} {}\n".format(*self.values.shape))
            for word, row in zip(self.words, self.values, strict=True):
                file.write(f"{word} {' '.join(f'{value:.9g}' for value in row)}\n")
