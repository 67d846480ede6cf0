"""What the best recipe learns from in Arabic: real halves, spliced ones, and wrong cuts."""

import numpy as np
from numpy.typing import NDArray

from data_prep.ragged import Ints, Ragged
from data_prep.verses.halves import SPACE, UNMARKED, halves, readings
from data_prep.verses.languages import LANGUAGES
from data_prep.verses.short_forms import Splicer
from tune_jobs.objectives.meter.paper import MeterTask

_SHARE_SPLICED = 0.2
"""How many spliced verses are added for each real one."""
_SHARE_AS_WRITTEN = 0.3
"""Of the verses keep their diacritics even where none is scored with them, for `predict`."""
_MOST_SCANNED = 50_000
"""The training verses that splices are taken from, since there may be millions."""


class HalfExamples:
    """Pieces of verse, each with its class. The class after the last meter's is "not a half"."""

    def __init__(self, task: MeterTask, diacritics: bool) -> None:
        self._task, verses = task, task.verses
        self._share_as_written = 1 if diacritics else _SHARE_AS_WRITTEN
        rows = np.random.default_rng(0).permutation(task.training)[:_MOST_SCANNED]
        pieces, owners = halves(verses.symbols.select(rows), verses.cuts[rows])
        meters = [verses.classes[label] for label in verses.labels[rows[owners]]]
        self._splicer = Splicer(list(zip(pieces.as_bytes(), meters, strict=True)), task.classes)

    def of(
        self, rows: Ints, is_miscut: NDArray[np.bool_], generator: np.random.Generator
    ) -> tuple[Ragged, Ints]:
        """The halves of these verses and of some spliced ones, and the wrong cuts of a few.

        Args:
            is_miscut: which verses those are. The spliced ones take the same choices in turn.
        """
        verses, cuts, labels = self._with_spliced(rows, generator)
        pieces, owners = halves(verses, cuts)
        miscut = np.flatnonzero(np.resize(is_miscut, len(cuts)))
        wrong = _wrong_pieces(verses.select(miscut), cuts[miscut])
        not_halves = np.full(len(wrong), len(self._task.classes))
        return Ragged.of_bytes(pieces.as_bytes() + wrong), np.append(labels[owners], not_halves)

    def _with_spliced(
        self, rows: Ints, generator: np.random.Generator
    ) -> tuple[Ragged, NDArray[np.int16], Ints]:
        """The verses as the network reads them, their cuts, and their classes."""
        task = self._task
        stored = task.verses.symbols.select(rows).as_bytes()
        cuts, labels = task.verses.cuts[rows].tolist(), task.labels(rows).tolist()
        count = generator.binomial(len(rows), _SHARE_SPLICED)
        for first, second, meter in self._splicer.draw(count, generator):
            stored.append(first + SPACE + second)
            cuts.append(first.count(SPACE) + 1)
            labels.append(task.classes.index(meter))
        verses = self._some_bare(Ragged.of_bytes(stored), generator)
        return verses, np.array(cuts, np.int16), np.array(labels)

    def _some_bare(self, stored: Ragged, generator: np.random.Generator) -> Ragged:
        """Each verse either as it was written, or with no diacritic."""
        language = LANGUAGES[self._task.verses.language]
        written = language.as_read(stored, diacritics=True).as_bytes()
        bare = language.as_read(stored, diacritics=False).as_bytes()
        keeps = generator.random(len(stored)) < self._share_as_written
        return Ragged.of_bytes([(written if kept else bare)[row] for row, kept in enumerate(keeps)])


def _wrong_pieces(verses: Ragged, cuts: NDArray[np.int16]) -> list[bytes]:
    """What wrong readings would show the network, were a verse or one half given unmarked."""
    right = halves(verses, cuts)[0].as_bytes()
    guessed = readings(verses, np.full_like(cuts, UNMARKED))
    pieces, _ = halves(verses.select(guessed.verses), guessed.cuts)
    alone = Ragged.of_bytes(right[::2])
    quarters, _ = halves(alone, np.full(len(alone), UNMARKED, np.int16))
    return [piece for piece in pieces.as_bytes() + quarters.as_bytes() if piece not in right]
