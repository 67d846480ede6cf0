"""Numbering the words and the states of dialogues."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from data_prep.dialogues.dialogue import SLOTS, Dialogue, State, Turn
from data_prep.ragged import Ints, Ragged

# Neither can be a token, since tokens are in lower case.
_UNKNOWN, _DELIMITER = "UNKNOWN", "USER"


@dataclass(frozen=True)
class EncodedDialogues:
    """`tokens` has a sequence for each turn, and `turns` lists those of each dialogue."""

    tokens: Ragged
    turns: Ragged

    def batch(self, dialogues: Ints) -> tuple[Ints, tuple[Ints, Ints, Ints]]:
        """The turns of these dialogues; then their tokens, their lengths, and each one's count."""
        turns = self.turns.select(dialogues)
        tokens = self.tokens.select(turns.values)
        return turns.values, (tokens.values, tokens.lengths, turns.lengths)


@dataclass(frozen=True)
class Coding:
    """What a tracker knows, all of it from the training dialogues.

    Attributes:
        source: the user's side: transcript, or asr.
        classes: for each head, the parts of a state that it can answer.
    """

    source: str
    words: Sequence[str]
    classes: Sequence[Sequence[Sequence[str]]]

    @classmethod
    def of(cls, training: Sequence[Dialogue], source: str, heads: str) -> "Coding":
        words = {word for d in training for turn in d for word in tokens_of(turn, source)}
        states = set(states_of(training))
        slots = [{state[at : at + 1] for state in states} for at in range(len(SLOTS))]
        classes = [sorted(parts) for parts in ([states] if heads == "joint" else slots)]
        return cls(source, [_UNKNOWN, *sorted(words)], classes)

    def encode(self, dialogues: Sequence[Dialogue]) -> EncodedDialogues:
        number = {word: at for at, word in enumerate(self.words)}
        turns = (tokens_of(turn, self.source) for dialogue in dialogues for turn in dialogue)
        tokens = Ragged.of([number.get(word, 0) for word in turn] for turn in turns)
        counts = np.array([len(dialogue) for dialogue in dialogues])
        return EncodedDialogues(tokens, Ragged.with_lengths(np.arange(len(tokens)), counts))

    def labels(self, training: Sequence[Dialogue]) -> Ints:
        """The class that each head should answer at each turn, as an array (turns, heads)."""
        width = len(SLOTS) // len(self.classes)
        numbers = [{tuple(part): at for at, part in enumerate(head)} for head in self.classes]
        return np.array(
            [
                [number[state[head : head + width]] for head, number in enumerate(numbers)]
                for state in states_of(training)
            ]
        )

    def states(self, answers: Ints) -> list[State]:
        """From (turns, heads) to each turn's state."""
        return [
            tuple(value for head, at in zip(self.classes, row, strict=True) for value in head[at])
            for row in answers.tolist()
        ]


def tokens_of(turn: Turn, source: str) -> list[str]:
    """The prompt, a delimiter and the answer, in lower case and with each run of digits as #."""
    prompt, answer = (
        re.sub(r"\d+", "#", text.lower().replace("’", "'")).split()
        for text in (turn.prompt, getattr(turn, source))
    )
    return [*prompt, _DELIMITER, *answer]


def states_of(dialogues: Iterable[Dialogue]) -> list[State]:
    return [turn.state for dialogue in dialogues for turn in dialogue]


def digest(dialogues: Iterable[Dialogue]) -> str:
    """SHA-256 of what a tracker is given, the same in whatever layout it was read."""
    content = [
        [[tokens_of(turn, "transcript"), tokens_of(turn, "asr"), turn.state] for turn in dialogue]
        for dialogue in dialogues
    ]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
