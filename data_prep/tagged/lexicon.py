"""Numbering the words, characters and syntax of posts, for the multi-channel tagger."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from data_prep.ragged import Ragged
from data_prep.tagged.sentence import Parse, TaggedSentence, normalised

UNKNOWN = ""
"""The first entry of each list in a lexicon. It stands for all that the list lacks."""

LAST_POSITION = 40
"""Later positions count as this one, since training posts are seldom longer."""

WORD, SPELLING, TAG, SYNTAX = 0, 1, 2, slice(3, 7)
"""Columns of `EncodedSentences.tokens`. Syntax is the part of speech, role, position and head."""

_LONGEST_SPELLING = 30
_NO_PARSE = Parse(UNKNOWN, -1, UNKNOWN)


@dataclass(frozen=True)
class EncodedSentences:
    """`tokens` has a row for each token, and `spellings` the characters of each distinct one."""

    tokens: Ragged
    spellings: Ragged


@dataclass(frozen=True)
class Lexicon:
    """What a tagger knows.

    Attributes:
        words: normalised. Those of the training posts come first, the commonest before the rest.
        repeated: how many of the words, with the unknown one, occur more than once in training.
        trained: how many occur in training at all. The others have only a pretrained vector.
    """

    words: Sequence[str]
    repeated: int
    trained: int
    characters: Sequence[str]
    pos: Sequence[str]
    roles: Sequence[str]
    tags: Sequence[str]

    @classmethod
    def of(
        cls, training: Sequence[TaggedSentence], pretrained: Collection[str], tags: Sequence[str]
    ) -> "Lexicon":
        counts = Counter(normalised(word) for sentence in training for word in sentence.words)
        trained = [UNKNOWN, *(word for word, _ in counts.most_common())]
        parses = {parse for sentence in training for parse in sentence.syntax}
        return cls(
            words=[*trained, *sorted(set(pretrained) - set(trained))],
            repeated=1 + sum(count > 1 for count in counts.values()),
            trained=len(trained),
            characters=_listed("".join(word for s in training for word in s.words)),
            pos=_listed(parse.pos for parse in parses),
            roles=_listed(parse.role for parse in parses),
            tags=tags,
        )

    @property
    def syntax_sizes(self) -> list[int]:
        return [len(self.pos), len(self.roles), LAST_POSITION + 1, LAST_POSITION + 2]

    def encode(self, sentences: Sequence[TaggedSentence]) -> EncodedSentences:
        words, characters, pos, roles, tags = (
            {entry: number for number, entry in enumerate(entries)}
            for entries in (self.words, self.characters, self.pos, self.roles, self.tags)
        )
        spelt = dict.fromkeys(word for sentence in sentences for word in sentence.words)
        numbers = {word: (words.get(normalised(word), 0), at) for at, word in enumerate(spelt)}
        rows = []
        for sentence in sentences:
            for at, word in enumerate(sentence.words):
                parse = sentence.syntax[at] if sentence.syntax else _NO_PARSE
                tag = tags.get(sentence.tags[at], 0) if sentence.tags else 0
                places = min(at, LAST_POSITION), min(max(parse.head, -1), LAST_POSITION) + 1
                rows.append(
                    (*numbers[word], tag, pos.get(parse.pos, 0), roles.get(parse.role, 0), *places)
                )
        return EncodedSentences(
            Ragged.with_lengths(np.array(rows), np.array([len(s.words) for s in sentences])),
            Ragged.of([characters.get(c, 0) for c in word[:_LONGEST_SPELLING]] for word in spelt),
        )


def _listed(entries: Iterable[str]) -> list[str]:
    return [UNKNOWN, *sorted(set(entries) - {UNKNOWN})]
