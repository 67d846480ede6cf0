"""A dialogue, whatever form it was read from."""

from collections.abc import Sequence
from typing import NamedTuple

from data_prep.errors import DataError

SLOTS = ("food", "area", "pricerange")
NO_VALUE, ANY_VALUE = "none", "dontcare"
LONGEST_DIALOGUE = 20_000
"""The most words that a dialogue may have, over all its turns."""

State = tuple[str, ...]
"""A value for each slot."""
Hypothesis = tuple[str, float]
"""What the user may have said, and its probability."""


class Turn(NamedTuple):
    """The system's prompt, the user's answer as said and as recognised, and the goal after it.

    Attributes:
        hypotheses: the recogniser's, likeliest first, if the data scores them. They sum to one.
        has_acts: whether the data gives the system's acts.
        requested: the slots that they ask for.
        confirmed: the slots and values that they ask the user to confirm.
    """

    prompt: str
    transcript: str
    asr: str
    state: State
    hypotheses: tuple[Hypothesis, ...] = ()
    has_acts: bool = False
    requested: tuple[str, ...] = ()
    confirmed: tuple[tuple[str, str], ...] = ()

    def heard(self, source: str) -> Sequence[Hypothesis]:
        """The user's side as a tracker gets it. `source` is transcript, asr or nbest."""
        if source == "nbest" and self.hypotheses:
            return self.hypotheses
        return [(self.transcript if source == "transcript" else self.asr, 1.0)]


Dialogue = Sequence[Turn]


def ranked(weighted: Sequence[Hypothesis]) -> tuple[Hypothesis, ...]:
    """The likeliest first, scaled to sum to one. Without any, the user was silent."""
    total = sum(weight for _, weight in weighted)
    in_order = sorted(weighted, key=lambda hypothesis: -hypothesis[1])
    return tuple((text, weight / total) for text, weight in in_order) or (("", 1.0),)


def checked(turns: Dialogue, place: str) -> Dialogue:
    if not turns:
        raise DataError(f"{place}: has no turns")
    words = 0
    for turn in turns:
        answers = [turn.transcript, turn.asr, *(text for text, _ in turn.hypotheses)]
        words += len(turn.prompt.split()) + 1 + max(len(answer.split()) for answer in answers)
    if words > LONGEST_DIALOGUE:
        raise DataError(f"{place}: has {words:,} words; the limit is {LONGEST_DIALOGUE:,}")
    return turns
