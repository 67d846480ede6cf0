"""Altered copies of training dialogues, which teach what the dialogues themselves cannot.

Every gold value of the training set is a known one, so some values get invented names. And text
that a user types has neither hypotheses nor system acts, so half of the copies lose theirs.
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from data_prep.dialogues.dialogue import ANY_VALUE, NO_VALUE, SLOTS, Dialogue, Turn

# There are far more cuisines than a corpus can hold, but few areas and price ranges.
_CHANCE_OF_RENAMING = {"food": 0.4, "area": 0.1, "pricerange": 0.1}


def variants(training: Sequence[Dialogue]) -> list[Dialogue]:
    """One for each dialogue; the same at every call."""
    generator = np.random.default_rng(0)
    copies = []
    for number, dialogue in enumerate(training):
        goals = {pair for turn in dialogue for pair in zip(SLOTS, turn.state, strict=True)}
        names: dict[str, str] = {}
        for slot, value in sorted(goals):
            is_named = value not in (NO_VALUE, ANY_VALUE)
            if is_named and generator.random() < _CHANCE_OF_RENAMING[slot]:
                names.setdefault(value, f"invented{len(names)}")
        turns = [_as_typed(turn) for turn in dialogue] if number % 2 else dialogue
        copies.append(_renamed(turns, names) if names else turns)
    return copies


def _as_typed(turn: Turn) -> Turn:
    return Turn(turn.prompt, turn.transcript, turn.transcript, turn.state)


def _renamed(dialogue: Dialogue, names: Mapping[str, str]) -> Dialogue:
    longest_first = sorted(names, key=len, reverse=True)
    pattern = re.compile(rf"\b({'|'.join(map(re.escape, longest_first))})\b")

    def rename(text: str) -> str:
        return pattern.sub(lambda found: names[found[0]], text.lower())

    return [
        turn._replace(
            prompt=rename(turn.prompt),
            transcript=rename(turn.transcript),
            asr=rename(turn.asr),
            state=tuple(names.get(value, value) for value in turn.state),
            hypotheses=tuple((rename(text), share) for text, share in turn.hypotheses),
            confirmed=tuple((slot, names.get(value, value)) for slot, value in turn.confirmed),
        )
        for turn in dialogue
    ]
