"""Making several comparisons at once."""

from collections.abc import Sequence
from typing import Literal

from papertune.stats.intervals import LEVEL, Estimate

Verdict = Literal["worse", "close", "unknown"]


def holm(ps: Sequence[float | None]) -> list[float | None]:
    """Holm's correction. A test that could not be made stays None, and does not count.

    >>> holm([0.04, None, 0.01])
    [0.04, None, 0.02]
    """
    made = sorted((p, place) for place, p in enumerate(ps) if p is not None)
    corrected: list[float | None] = [None] * len(ps)
    highest = 0.0
    for rank, (p, place) in enumerate(made):
        highest = max(highest, min(1.0, p * (len(made) - rank)))
        corrected[place] = highest
    return corrected


def verdict_on(gaps: Sequence[Estimate], rows: int) -> Verdict:
    """Whether a row is worse than the best of so many: it is if every test of their gap says so.

    The same scores picked the best, so any of the other rows might have stood there. The tests are
    therefore corrected, by Bonferroni, for all of them.
    """
    ps = [gap.p for gap in gaps if gap.p is not None]
    if not ps:
        return "unknown"
    return "worse" if max(ps) * (rows - 1) < 1 - LEVEL else "close"
