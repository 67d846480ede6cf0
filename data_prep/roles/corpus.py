"""A role corpus, stored as a few small-integer arrays."""

import hashlib
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]

START, END = "<start>", "<end>"
PAD = -1
PLACEHOLDER = "<content>"

MOST_SENTENCES = 1_000_000
MOST_TOKENS = 100
MOST_NOUNS = 20
MOST_VERBS = 10


class RoleSentence(NamedTuple):
    """One labelled sentence.

    Attributes:
        tokens: its words and punctuation, without the markers.
        labels: (noun, verb, role letter), where nouns and verbs count from 0.
        nouns: the place of each noun among the tokens; empty if that is not known.
        verbs: the same for the verbs.
    """

    tokens: list[str]
    labels: list[tuple[int, int, str]]
    nouns: list[int]
    verbs: list[int]


@dataclass(frozen=True)
class RoleCorpus:
    """Sentences and who did what to whom in each.

    Attributes:
        vocabulary: the distinct tokens, sorted, with START and END.
        role_letters: the roles in output order, such as "AOR".
        numbers_all_words: the labels count every content word, verbs too, as a "noun", and
            "verbs" are the sentence's actions.
        words: (sentences, steps) START, the tokens and END, then PAD.
        roles: (sentences, nouns, verbs, roles).
        noun_at: (sentences, nouns) the step of each noun, or PAD.
        verb_at: (sentences, verbs) the step of each verb, or PAD.
        ending: (sentences,) the steps from the last word to END: 3, or 2 without a full stop.
    """

    vocabulary: tuple[str, ...]
    role_letters: str
    numbers_all_words: bool
    words: Ints
    roles: Bools
    noun_at: Ints
    verb_at: Ints
    ending: Ints

    @classmethod
    def of(
        cls, sentences: Iterable[RoleSentence], *, numbers_all_words: bool = False
    ) -> "RoleCorpus":
        """Pack one or more sentences, holding only one as Python objects at a time."""
        numbers = {START: 0, END: 1}
        words, nouns, verbs = _Ragged(), _Ragged(), _Ragged()
        labels, ending = array("i"), array("b")
        for row, sentence in enumerate(sentences):
            marked = [START, *sentence.tokens, END]
            words.append([numbers.setdefault(token, len(numbers)) for token in marked])
            nouns.append([place + 1 for place in sentence.nouns])
            verbs.append([place + 1 for place in sentence.verbs])
            ending.append(3 if sentence.tokens[-1] == "." else 2)
            for noun, verb, letter in sentence.labels:
                labels.extend((row, noun, verb, ord(letter)))
        owner, noun_of, verb_of, code = np.array(labels).reshape(-1, 4).T
        codes, role_of = np.unique(code, return_inverse=True)
        roles = np.zeros((len(ending), noun_of.max() + 1, verb_of.max() + 1, len(codes)), bool)
        roles[owner, noun_of, verb_of, role_of] = True
        vocabulary = tuple(sorted(numbers))
        rank = np.argsort([numbers[word] for word in vocabulary])
        return cls(
            vocabulary,
            "".join(map(chr, codes)),
            numbers_all_words,
            np.append(rank, PAD).astype(np.int32)[words.padded()],
            roles,
            nouns.padded(roles.shape[1]).astype(np.int8),
            verbs.padded(roles.shape[2]).astype(np.int8),
            np.array(ending),
        )

    def __len__(self) -> int:
        return len(self.words)

    def tokens(self, sentence: int) -> list[str]:
        """One sentence, with its markers."""
        return [self.vocabulary[word] for word in self.words[sentence] if word != PAD]

    def digest(self) -> str:
        """SHA-256 of the sentences and labels, the same however the file was saved."""
        header = (self.vocabulary, self.role_letters, self.words.shape, self.roles.shape)
        content = self.words.astype("<i4").tobytes() + self.roles.tobytes()
        return hashlib.sha256(repr(header).encode() + content).hexdigest()

    def select(self, sentences: Ints) -> "RoleCorpus":
        """The given sentences, with the vocabulary and output size of the whole."""
        per_sentence = ("words", "roles", "noun_at", "verb_at", "ending")
        chosen: dict[str, Any] = {name: getattr(self, name)[sentences] for name in per_sentence}
        return replace(self, **chosen)

    def sample(self, count: int, generator: np.random.Generator) -> "RoleCorpus":
        """`count` sentences drawn without replacement, in their original order."""
        return self.select(np.sort(generator.permutation(len(self))[:count]))

    def scrambled(self, generator: np.random.Generator) -> "RoleCorpus":
        """Each sentence's tokens, markers too, in random order. Every word keeps its roles."""
        keys = np.where(self.words == PAD, np.inf, generator.random(self.words.shape))
        came_from = keys.argsort(axis=1)
        went_to = came_from.argsort(axis=1)

        def moved(steps: Ints) -> Ints:
            return np.where(steps == PAD, PAD, np.take_along_axis(went_to, steps, axis=1))

        words = np.take_along_axis(self.words, came_from, axis=1)
        return replace(self, words=words, noun_at=moved(self.noun_at), verb_at=moved(self.verb_at))

    def abstracted(self) -> "RoleCorpus":
        """The same corpus with PLACEHOLDER for every noun and verb."""
        words = self.words.copy()
        places = np.hstack([self.noun_at, self.verb_at])
        row, column = np.nonzero(places != PAD)
        words[row, places[row, column]] = len(self.vocabulary)
        kept, renumbered = np.unique(words[words != PAD], return_inverse=True)
        words[words != PAD] = renumbered
        names = (*self.vocabulary, PLACEHOLDER)
        return replace(self, words=words, vocabulary=tuple(names[word] for word in kept))

    def without_word_classes(self) -> Ints:
        """The sentences whose nouns and verbs could not be matched with their labels."""
        return np.flatnonzero(self.verb_at[:, 0] == PAD)


class _Ragged:
    """Rows of integers of any length."""

    def __init__(self) -> None:
        self._values, self._lengths = array("i"), array("i")

    def append(self, row: list[int]) -> None:
        self._values.extend(row)
        self._lengths.append(len(row))

    def padded(self, at_least: int = 0) -> Ints:
        lengths = np.array(self._lengths)
        table = np.full((len(lengths), max(at_least, lengths.max())), PAD, dtype=np.int32)
        table[np.arange(table.shape[1]) < lengths[:, None]] = self._values
        return table
