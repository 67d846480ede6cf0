"""Which seeds a trial gets. The seed alone tells an objective whether it may see test data."""

from collections.abc import Iterable
from typing import NamedTuple

FIRST_FRESH_SEED = 1000
"""Searches use the seeds from 0. Trials that may see test data use the seeds from this one."""

FIRST_LONG_SEED = 500
"""Under `--final-epochs`, finalists use the seeds from this one, and all of those train longer."""


class Slot(NamedTuple):
    """What tells one configuration's trials apart. Without `--folds`, `fold` is None."""

    seed: int
    fold: int | None = None

    @property
    def is_first(self) -> bool:
        """Of a search. A scheduler judges the configuration by this trial."""
        return not self.seed and not self.fold

    def __str__(self) -> str:
        return f"seed {self.seed}" + ("" if self.fold is None else f", fold {self.fold}")


def slots_of(seeds: Iterable[int], folds: int) -> list[Slot]:
    """Every seed runs every fold.

    >>> list(map(str, slots_of([7], folds=2))), list(map(str, slots_of([7], folds=0)))
    (['seed 7, fold 0', 'seed 7, fold 1'], ['seed 7'])
    """
    return [Slot(seed, fold) for seed in seeds for fold in range(folds) or [None]]


def search_seeds(count: int) -> range:
    return range(count)


def finalist_seeds(count: int) -> range:
    """The search's own seeds, and twice as many more."""
    return range(min(3 * count, FIRST_FRESH_SEED))


def fresh_seeds(count: int) -> range:
    """Seeds that no search has used, for confirming a winner or evaluating a setting."""
    return range(FIRST_FRESH_SEED, FIRST_FRESH_SEED + count)


def is_fresh(seed: int) -> bool:
    return seed >= FIRST_FRESH_SEED


def instance_of(seed: int) -> int:
    """Which of its configuration's seeds this is, from 0.

    >>> [instance_of(seed) for seed in fresh_seeds(3)]
    [0, 1, 2]
    """
    return seed % FIRST_FRESH_SEED
