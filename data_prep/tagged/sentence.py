"""A sentence, and its tags in IOB2 whatever scheme they came in."""

import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

OUTSIDE = "O"
BLANK_WORD = " "
"""Stands for a token that has a tag but no characters, so that the others keep their places."""

LONGEST_SENTENCE = 10_000
"""The most tokens that a sentence may have."""

_URL = re.compile(r"(https?://|www\.)\S+")
_DIGITS = re.compile(r"\d+")


class Parse(NamedTuple):
    """A token's syntax. `head` counts from 1; 0 is the root, and -1 no head."""

    pos: str
    head: int
    role: str


@dataclass(frozen=True)
class TaggedSentence:
    """`tags` and `syntax` have an entry for each word, or are empty. `line` is where it begins."""

    line: int
    words: Sequence[str]
    tags: Sequence[str] = ()
    syntax: Sequence[Parse] = ()


def to_iob2(tags: Iterable[str]) -> list[str]:
    """From tags such as M-PER. One that cannot continue the entity before it opens a new one."""
    converted, open_kind = [], None
    for tag in tags:
        prefix, kind = tag[0].upper(), tag[2:]
        if prefix == OUTSIDE:
            converted.append(OUTSIDE)
        else:
            continues = prefix in "IMEL" and kind_key(kind) == open_kind
            converted.append(sys.intern(f"{'I' if continues else 'B'}-{kind}"))
        open_kind = kind_key(kind) if prefix in "BIM" else None
    return converted


def kind_key(kind: str) -> str:
    """Equal for spellings of one entity type, such as creative-work and CreativeWork."""
    return kind.casefold().replace("-", "").replace("_", "")


def lowered(word: str) -> str:
    return unicodedata.normalize("NFC", word).lower()


def normalised(word: str) -> str:
    """In lower case, with every URL alike and every run of digits as 0."""
    word = lowered(word)
    return "<url>" if _URL.fullmatch(word) else _DIGITS.sub("0", word)
