"""Finding the values that a text may speak of, known or not."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from data_prep.dialogues.dialogue import ANY_VALUE, NO_VALUE, SLOTS, Dialogue

UNKNOWN = "<unknown>"
_FEWEST_DIALOGUES = 3  # of a word that is not unknown
_LONGEST_NAME = 5  # words
_WEAKEST_CUE = 0.1
_WORD = re.compile(r"\w+")


class Mention(NamedTuple):
    """A value in a text, at this place among the text's tokens. An unknown one has no slot."""

    slot: str | None
    value: str
    place: int


class Reading(NamedTuple):
    """A text's words, with a token such as <food> or <unknown> in the place of each mention."""

    tokens: list[str]
    mentions: list[Mention]


@dataclass(frozen=True)
class Lexicon:
    """What the training dialogues say about words.

    Attributes:
        values: those of each slot.
        words: the common ones. A run of others may be a value that training lacks.
        cues: for a word, each slot and value that it has stood for, and in what share of turns.
            They are other forms and the recogniser's mistakes, such as "sells" for south.
    """

    values: Mapping[str, Sequence[str]]
    words: Sequence[str]
    cues: Mapping[str, Sequence[tuple[str, str, float]]]

    @classmethod
    def of(cls, training: Sequence[Dialogue], source: str) -> "Lexicon":
        values = {
            slot: sorted({turn.state[at] for d in training for turn in d} - {NO_VALUE, ANY_VALUE})
            for at, slot in enumerate(SLOTS)
        }
        dialogues_with: Counter[str] = Counter()
        for dialogue in training:
            texts = {text for turn in dialogue for text, _ in turn.heard(source)}
            texts |= {turn.prompt for turn in dialogue}
            dialogues_with.update(set(words_of(" ".join(texts))))
        words = sorted(word for word, count in dialogues_with.items() if count >= _FEWEST_DIALOGUES)
        return cls(values, words, _cues(cls(values, words, {}), training, source))

    def read(self, text: str) -> Reading:
        """Of names that overlap, the first and longest counts: "north american" holds no area."""
        words = words_of(text)
        tokens: list[str] = []
        mentions: list[Mention] = []
        at = 0
        while at < len(words):
            word = words[at]
            length, named = self._name_at(words, at)
            if named:
                mentions += [Mention(slot, value, len(tokens)) for slot, value in named]
                tokens.append(f"<{named[0][0]}>")
            elif word in self._common:
                tokens.append(word)
            elif tokens and tokens[-1] == UNKNOWN:
                mentions[-1] = mentions[-1]._replace(value=f"{mentions[-1].value} {word}")
            else:
                mentions.append(Mention(None, word, len(tokens)))
                tokens.append(UNKNOWN)
            at += length
        return Reading(tokens, mentions)

    def _name_at(self, words: list[str], at: int) -> tuple[int, list[tuple[str, str]]]:
        """How many words the longest name here has, and the slots and values that it names."""
        found: tuple[int, list[tuple[str, str]]] = (1, [])
        letters = ""
        for length, word in enumerate(words[at : at + _LONGEST_NAME], 1):
            letters += word
            if letters in self._names:
                found = (length, self._names[letters])
        return found

    @cached_property
    def _names(self) -> dict[str, list[tuple[str, str]]]:
        """Slots and values by their letters alone, so that "gastro pub" is gastropub."""
        names: dict[str, list[tuple[str, str]]] = {}
        for slot, values in self.values.items():
            for value in values:
                names.setdefault("".join(words_of(value)), []).append((slot, value))
        return names

    @cached_property
    def _common(self) -> frozenset[str]:
        return frozenset(self.words)


def words_of(text: str) -> list[str]:
    """In lower case, without punctuation or apostrophes."""
    return _WORD.findall(text.lower().replace("'", "").replace("’", ""))


def _cues(
    lexicon: Lexicon, training: Sequence[Dialogue], source: str
) -> dict[str, list[tuple[str, str, float]]]:
    """Among the turns in which no value of a slot is heard, how often a word goes with a new one.

    One turn is taken off each count, so that a cue is not trusted for the turn it was learnt from.
    """
    turns_with: dict[str, Counter[str]] = {slot: Counter() for slot in SLOTS}
    together: Counter[tuple[str, str, str]] = Counter()
    for texts, changes in _changes(training, source):
        tokens, mentions = lexicon.read(" ".join(texts))
        heard = sorted(set(tokens) - {UNKNOWN})
        for slot in set(SLOTS) - {mention.slot for mention in mentions}:
            turns_with[slot].update(heard)
            if changes.get(slot) in lexicon.values[slot]:
                together.update((word, slot, changes[slot]) for word in heard)
    cues: dict[str, list[tuple[str, str, float]]] = {}
    for (word, slot, value), count in sorted(together.items()):
        share = (count - 1) / turns_with[slot][word]
        if share >= _WEAKEST_CUE:
            cues.setdefault(word, []).append((slot, value, round(share, 3)))
    return cues


def _changes(
    dialogues: Sequence[Dialogue], source: str
) -> Iterator[tuple[list[str], dict[str, str]]]:
    """For each turn, its hypotheses, and the slots that it changes with their new values."""
    for dialogue in dialogues:
        before = (NO_VALUE,) * len(SLOTS)
        for turn in dialogue:
            values = zip(SLOTS, before, turn.state, strict=True)
            changes = {slot: new for slot, old, new in values if new != old}
            yield [text for text, _ in turn.heard(source)], changes
            before = turn.state
