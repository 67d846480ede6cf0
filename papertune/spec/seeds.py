"""Which seeds a trial gets. The seed alone tells an objective whether it may see test data."""

FIRST_FRESH_SEED = 1000
"""Searches use the seeds from 0. Trials that may see test data use the seeds from this one."""

FIRST_LONG_SEED = 500
"""Under `--final-epochs`, finalists use the seeds from this one, and all of those train longer."""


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
