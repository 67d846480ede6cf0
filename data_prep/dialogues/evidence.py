"""What one turn says, as named features with weights. No feature holds a value's own words."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from data_prep.dialogues.dialogue import SLOTS, Hypothesis, Turn
from data_prep.dialogues.lexicon import Lexicon

Features = dict[str, float]
Candidate = tuple[str, str]
"""A slot, and a value that it may have."""

_Phrase = tuple[str | None, str]  # a candidate; or, without a slot, an unknown phrase
_MOST_UNKNOWN = 3  # phrases that one turn may propose as values


class Evidence(NamedTuple):
    """The features of the whole turn, of each slot, and of each candidate that it speaks of.

    Attributes:
        proposed: the candidates among those that are worth following from here on. An unknown
            word of the system's, which is mostly a restaurant's name, is not.
    """

    turn: Features
    slots: dict[str, Features]
    candidates: dict[Candidate, Features]
    proposed: list[Candidate]


class _Text(NamedTuple):
    """The features of a text, and those of the words around each value in it."""

    ngrams: list[str]
    contexts: dict[_Phrase, list[str]]


class EvidenceReader:
    """Reads turns with a lexicon. `source` is the user's side: transcript, asr or nbest."""

    def __init__(self, lexicon: Lexicon, source: str) -> None:
        self.lexicon, self.source = lexicon, source
        self._text: Callable[[str, str], _Text] = lru_cache(50_000)(self._read_text)

    def read(self, turn: Turn) -> Evidence:
        evidence = Evidence(
            turn=defaultdict(float),
            slots={slot: defaultdict(float, {f"slot {slot}": 1.0}) for slot in SLOTS},
            candidates=defaultdict(lambda: defaultdict(float)),
            proposed=[],
        )
        self._add_answer(evidence, turn.heard(self.source))
        self._add_cues(evidence)
        self._add_prompt(evidence, turn)
        _add_acts(evidence, turn)
        return evidence

    def _add_answer(self, evidence: Evidence, hypotheses: Sequence[Hypothesis]) -> None:
        """Each hypothesis counts by its probability."""
        heard: dict[_Phrase, Features] = defaultdict(lambda: defaultdict(float))
        for rank, (text, probability) in enumerate(hypotheses):
            ngrams, contexts = self._text(text, "user")
            for name in ngrams:
                evidence.turn[name] += probability
            for mention, context in contexts.items():
                features = heard[mention]
                for name in context:
                    features[name] += probability
                features["share of hypotheses"] += 1 / len(hypotheses)
                features["in the first"] += rank == 0
        evidence.turn["confidence"] = hypotheses[0][1]

        unknown = [mention for mention in heard if mention[0] is None]
        unknown.sort(key=lambda mention: -heard[mention]["user mention"])
        for mention in unknown[_MOST_UNKNOWN:]:
            del heard[mention]
        for (slot, value), features in heard.items():
            mass = features["user mention"]
            # A value that is heard at all is far likelier than its probability says.
            features |= {"root of mass": mass**0.5, "fourth root of mass": mass**0.25, "heard": 1}
            for candidate in _candidates(slot, value):
                evidence.candidates[candidate].update(features)
                evidence.proposed.append(candidate)
            if slot:
                evidence.slots[slot]["slot's mass"] += mass
                evidence.slots[slot]["slot's root of mass"] += mass**0.5

    def _add_cues(self, evidence: Evidence) -> None:
        for name, weight in evidence.turn.items():
            for slot, value, share in self.lexicon.cues.get(name.removeprefix("user "), ()):
                evidence.candidates[slot, value]["cue"] += share * weight
                evidence.candidates[slot, value]["root of cue"] += share * weight**0.5
                evidence.slots[slot]["slot's cue"] += share * weight
                evidence.proposed.append((slot, value))

    def _add_prompt(self, evidence: Evidence, turn: Turn) -> None:
        """The values that it names; and its wording, only where no acts say what it asks.

        From the wording a network learns one system's policy, which another does not follow.
        """
        ngrams, contexts = self._text(turn.prompt, "system")
        if not turn.has_acts:
            evidence.turn.update(dict.fromkeys(ngrams, len(ngrams) ** -0.5))
        for (slot, value), context in contexts.items():
            names = ["in the prompt"] if turn.has_acts else context
            for candidate in _candidates(slot, value):
                evidence.candidates[candidate].update(dict.fromkeys(names, 1.0))
            if slot:
                evidence.slots[slot]["slot in the prompt"] = 1
                evidence.proposed.append((slot, value))

    def _read_text(self, text: str, speaker: str) -> _Text:
        tokens, mentions = self.lexicon.read(text)
        padded = ["<start>", "<start>", *tokens, "<end>", "<end>"]
        ngrams = [*tokens, *map(" ".join, pairwise(padded[1:-1]))]
        contexts: dict[_Phrase, list[str]] = {}
        for slot, value, place in mentions:
            far_left, left, _, right, far_right = padded[place : place + 5]
            context = [
                "mention",
                f"after {left}",
                f"after {far_left} {left}",
                f"before {right}",
                f"before {right} {far_right}",
            ]
            contexts[slot, value] = [f"{speaker} {name}" for name in context]
        return _Text([f"{speaker} {ngram}" for ngram in dict.fromkeys(ngrams)], contexts)


def _add_acts(evidence: Evidence, turn: Turn) -> None:
    for slot in turn.requested:
        if slot in SLOTS:
            evidence.slots[slot]["requested"] = 1
    for slot, value in turn.confirmed:
        if slot in SLOTS:
            evidence.slots[slot]["slot confirmed"] = 1
            evidence.candidates[slot, value]["confirmed"] = 1
            evidence.proposed.append((slot, value))


def _candidates(slot: str | None, value: str) -> list[Candidate]:
    """An unknown phrase may be the value of any slot."""
    return [(slot, value)] if slot else [(each, value) for each in SLOTS]
