"""`--gpus-per-trial auto`: how many trials to put on a card. It knows no clock, file or Ray."""

import math

import numpy as np

from papertune.runner.sharing.memory import Needs
from papertune.runner.sharing.pace import Floats, throughputs
from papertune.runner.sharing.timing import Timings
from papertune.store.sharing import Limit, Packing, Stretch, Verdict

_FIRST_STEP = 4
"""The most trials on a card at first; later, twice as many as have been timed together."""

_WORTH_A_DOUBLING = 0.04
"""Of trials an hour. For less, fewer trials are better: each ends sooner, and has more memory."""

_WORTH_A_CHANGE = 0.03
_WORTH_A_TRY, _CHANCE_WORTH_A_TRY = 0.08, 0.25

# What is heard between two reviews is counted in epochs, of trials in about the present company.
_ABOUT_AS_MANY = math.log(1.3)
_EPOCHS_FOR_AN_END = 3
_LONGEST_WAIT = 500
_FREE_CHANGES = 3


class Packer:
    """Keeps to the best number so far, unless another has a fair chance of being clearly better.

    Trying that one settles it. So noise can delay the choice, but a chance reading is put right.

    Args:
        most: trials on a card.
        limit: what forbids more.
        earlier: the measurements of an earlier command.

    Attributes:
        on_a_card: the number for now.
        verdict: None until something has been measured.
    """

    def __init__(self, most: int, limit: Limit, earlier: Packing | None) -> None:
        self._most, self._limit = most, limit
        self.timings = Timings(earlier.stretches if earlier else ())
        self.needs = Needs(earlier.needs if earlier else {})
        self.on_a_card = min(most, earlier.verdict.on_a_card) if earlier else 1
        self.verdict: Verdict | None = None
        self._changes = 0
        self._heard, self._next_review = 0, self._first_review()

    def take_in(self, stretch: Stretch) -> bool:
        """Says whether a review is due: once the present number is timed, then ever more rarely."""
        self.timings.add(stretch)
        if abs(math.log(stretch.company / self.on_a_card)) < _ABOUT_AS_MANY:
            self._heard += 1 if stretch.epochs else _EPOCHS_FOR_AN_END
        if self._heard < self._next_review:
            return False
        self._next_review = min(math.ceil(1.5 * self._heard), self._heard + _LONGEST_WAIT)
        return True

    def review(self) -> bool:
        """False if nothing has been timed."""
        if not (stretches := self.timings.stretches):
            return False
        most = self._most
        tried = min(most, round(max(stretch.company for stretch in stretches)))
        by_pace = throughputs(stretches, most) if most > 1 else np.ones((1, 1))
        worth = _worth(1 / (1 / by_pace @ self.needs.outcomes(most).T))
        best = self._best(worth[:, :tried])
        low, gain, high = np.quantile(by_pace[:, best - 1], [0.025, 0.5, 0.975]).round(2).tolist()
        limit = self._limit_at(best, tried, worth, _worth(by_pace))
        self.verdict = Verdict(on_a_card=best, gain=gain, interval=(low, high), limit=limit)

        choice = self._choose(worth[:, : max(_FIRST_STEP, 2 * tried)])
        if choice != self.on_a_card:
            self.on_a_card, self._changes = choice, self._changes + 1
            self._heard, self._next_review = 0, self._first_review()
        return True

    def _first_review(self) -> int:
        """Two epochs of each trial on a card. Twice that after each change beyond the first few."""
        return int(2 * self.on_a_card * 2 ** max(0, self._changes - _FREE_CHANGES))

    def _best(self, worth: Floats) -> int:
        """The present number, unless another is clearly better."""
        means, now = worth.mean(axis=0), self.on_a_card
        stays = now <= len(means) and means[now - 1] > means.max() - _WORTH_A_CHANGE
        return now if stays else int(means.argmax()) + 1

    def _choose(self, worth: Floats) -> int:
        """Of the numbers that are worth a try, the one that is expected to do best meanwhile."""
        best = self._best(worth)
        leads = worth - worth[:, best - 1, None]
        hopes = np.quantile(leads, 1 - _CHANCE_WORTH_A_TRY, axis=0)
        if hopes.max() < _WORTH_A_TRY:
            return best
        return int(np.where(hopes >= _WORTH_A_TRY, leads.mean(axis=0), -np.inf).argmax()) + 1

    def _limit_at(self, best: int, tried: int, worth: Floats, by_pace: Floats) -> Limit:
        if best == self._most:
            return self._limit
        means, by_pace = worth.mean(axis=0), by_pace.mean(axis=0)
        if best == tried and means[best:].max() > means[best - 1] + _WORTH_A_CHANGE:
            return "untried"
        lost_to_memory = by_pace - means
        is_short = lost_to_memory[best] > lost_to_memory[best - 1] + _WORTH_A_CHANGE
        would_gain = best == tried or by_pace[best] > by_pace[best - 1]
        return "memory" if is_short and would_gain else "pace"


def _worth(throughput: Floats) -> Floats:
    """(draws, numbers on a card), as logarithms."""
    doublings = np.log2(np.arange(1, throughput.shape[1] + 1))
    return np.log(throughput) - math.log1p(_WORTH_A_DOUBLING) * doublings
