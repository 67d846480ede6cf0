"""Tagged files taken together: as the parts of a corpus, or as two taggings of one text."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from data_prep.errors import DataError
from data_prep.tagged.sentence import OUTSIDE, TaggedSentence, kind_key

MOST_KINDS = 1000


@dataclass(frozen=True)
class TaggedCorpus:
    """Sentences by part. `tags` is O, then B- and I- of each entity type."""

    parts: Mapping[str, Sequence[TaggedSentence]]
    tags: Sequence[str]

    @classmethod
    def of(cls, parts: Mapping[str, Sequence[TaggedSentence]], source: object) -> "TaggedCorpus":
        """Each type takes its first spelling."""
        spelt = dict.fromkeys(tag for part in parts.values() for s in part for tag in s.tags)
        kinds: dict[str, str] = {}
        renamed = {
            tag: tag[:2] + kinds.setdefault(kind_key(tag[2:]), tag[2:])
            for tag in spelt
            if tag != OUTSIDE
        }
        if len(kinds) > MOST_KINDS:
            cause = f"has {len(kinds):,} entity types; the limit is {MOST_KINDS:,}"
            raise DataError(f"{source}: {cause}")
        return cls(
            {
                name: [replace(s, tags=[renamed.get(tag, tag) for tag in s.tags]) for s in part]
                for name, part in parts.items()
            },
            [OUTSIDE, *(f"{prefix}-{kinds[key]}" for key in sorted(kinds) for prefix in "BI")],
        )

    def words(self) -> set[str]:
        return {word for part in self.parts.values() for s in part for word in s.words}


def digest(sentences: Iterable[TaggedSentence], *, syntax: bool = True) -> str:
    """SHA-256 of the content, the same in whatever scheme and layout it was read."""
    hashed = hashlib.sha256()
    for sentence in sentences:
        parses = [" ".join(map(str, parse)) for parse in sentence.syntax] if syntax else []
        fields = [*sentence.words, kind_key(" ".join(sentence.tags)), *parses]
        hashed.update("\t".join([*fields, "\n"]).encode())
    return hashed.hexdigest()


def altered_words(
    first: Sequence[TaggedSentence], second: Sequence[TaggedSentence], paths: tuple[Path, Path]
) -> int:
    """How many tokens differ between two files that must match sentence by sentence."""
    for one, other in zip(first, second, strict=False):
        if len(one.words) != len(other.words):
            raise DataError.at(
                paths[1],
                other.line,
                f"this sentence has {len(other.words)} tokens, but the one at line {one.line} of "
                f"{paths[0]} has {len(one.words)}",
            )
    if len(first) != len(second):
        raise DataError(
            f"{paths[1]}: has {len(second):,} sentences, but {paths[0]} has {len(first):,}"
        )
    pairs = [
        pair
        for one, other in zip(first, second, strict=True)
        for pair in zip(one.words, other.words, strict=True)
    ]
    if 2 * sum(one.lower() != other.lower() for one, other in pairs) > len(pairs):
        raise DataError(f"{paths[1]}: most of its tokens differ from those of {paths[0]}")
    return sum(one != other for one, other in pairs)


def without_repeats(sentences: Iterable[TaggedSentence]) -> list[TaggedSentence]:
    distinct: dict[tuple[str, ...], TaggedSentence] = {}
    for sentence in sentences:
        distinct.setdefault((*sentence.words, kind_key(" ".join(sentence.tags))), sentence)
    return list(distinct.values())
