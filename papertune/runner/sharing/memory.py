"""How many trials a card's memory holds, and what it costs when one finds too little."""

import math
from collections.abc import Mapping

import numpy as np

from papertune.runner.sharing.pace import Floats
from papertune.store.records import GpuUse

_USABLE = 0.99
"""Of a card, or of a share. The rest is left for what the measurements miss."""

_WASTE = 0.5
"""Of a trial's time, when it begins again: its first try, a new worker, and a card to clear."""

_KEPT = 200


def larger_share(share: float) -> float:
    """About twice as much, and one that fills a card evenly.

    >>> [larger_share(share) for share in (0.125, 0.25, 1 / 3, 0.4, 0.75)]
    [0.25, 0.5, 0.5, 1.0, 1.0]
    """
    return 1 / _fewer(math.floor(1 / share + 1e-9))


def _fewer(on_a_card: int) -> int:
    return math.ceil(on_a_card / 2)


class Needs:
    """`by_trial` has the part of a card that each of the latest trials took."""

    def __init__(self, earlier: Mapping[str, float]) -> None:
        self.by_trial = dict(earlier)
        self._taken_by_others = 1.0
        self._too_small: float | None = None  # the largest share that has been

    def note_use(self, trial_id: str, use: GpuUse, crowd: int) -> None:
        """The card's memory is put down to the `crowd` of trials on it, in equal parts.

        That counts CUDA's own memory, and a program's. What was in use before the first of them
        began is someone else's. Where nothing can be read, it is known only which trials fit.
        """
        if use.card_peak is not None:
            others = self._taken_by_others = min(self._taken_by_others, use.card_before)
            of_the_rest = (use.card_peak - others) / crowd / max(_USABLE - others, 0.01)
            self._set(trial_id, max(use.own / _USABLE, of_the_rest))
        elif trial_id not in self.by_trial and use.share <= (self._too_small or 1):
            self._set(trial_id, 0)

    def note_shortage(self, trial_id: str, share: float, new_share: float) -> None:
        """Until it is measured, it is taken to need all that it will be given."""
        self._too_small = max(share, self._too_small or 0)
        self._set(trial_id, new_share)

    def outcomes(self, most: int) -> Floats:
        """(most, most): of the trials that start k on a card, the part that ends j on a card.

        One that has to begin again counts for more than one.
        """
        fitting = [max(1, math.floor(1 / max(need, 1 / most) + 1e-9)) for need in self._needs()]
        parts = np.zeros((most, most))
        for fits, count in zip(*np.unique(fitting, return_counts=True), strict=True):
            for start in range(1, most + 1):
                end = start
                while end > fits:
                    end = _fewer(end)
                parts[start - 1, end - 1] += count * (1 + _WASTE * (end < start))
        return parts / len(fitting)

    def _needs(self) -> list[float]:
        return list(self.by_trial.values()) or [0]

    def _set(self, trial_id: str, need: float) -> None:
        self.by_trial[trial_id] = round(need, 4)
        if len(self.by_trial) > _KEPT:
            del self.by_trial[next(iter(self.by_trial))]
