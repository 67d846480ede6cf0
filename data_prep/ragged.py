"""Sequences of different lengths in one flat array, which Ray shares between trials uncopied."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Ragged:
    """Sequence i is `values[offsets[i] : offsets[i + 1]]`."""

    values: NDArray[Any]
    offsets: Ints

    @classmethod
    def of(cls, sequences: Iterable[Sequence[int]]) -> "Ragged":
        listed = list(sequences)
        values = np.array([value for sequence in listed for value in sequence], np.int64)
        return cls.with_lengths(values, np.array([len(sequence) for sequence in listed]))

    @classmethod
    def of_bytes(cls, sequences: Sequence[bytes]) -> "Ragged":
        values = np.frombuffer(b"".join(sequences), np.uint8)
        return cls.with_lengths(values, np.array([len(sequence) for sequence in sequences]))

    @classmethod
    def with_lengths(cls, values: NDArray[Any], lengths: NDArray[Any]) -> "Ragged":
        return cls(values, np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    def as_bytes(self) -> list[bytes]:
        return [self.values[start:end].tobytes() for start, end in pairwise(self.offsets.tolist())]

    def select(self, rows: Ints) -> "Ragged":
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        places = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
        return Ragged.with_lengths(self.values[places + np.arange(len(places))], lengths)

    def where(self, kept: NDArray[np.bool_]) -> "Ragged":
        """The same sequences, with only the values that `kept` marks."""
        return Ragged(self.values[kept], np.concatenate([[0], np.cumsum(kept)])[self.offsets])
