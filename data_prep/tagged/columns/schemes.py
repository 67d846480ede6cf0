"""The ways in which corpora write their tags and head their columns, and their schemes' names."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from data_prep.tagged.sentence import OUTSIDE

WORD_HEADING = re.compile(r"(word|token|form)s?|text", re.IGNORECASE)
TAG_HEADING = re.compile(
    r"((ner?|bio|iob2?|gold|true|pred(icted)?|entity)[-_ ]?)?"
    r"(tags?|labels?|ner?|bio|iob2?|gold|pred(icted|ictions?)?|entity)|ne-coarse-lit",
    re.IGNORECASE,
)

UNTYPED_KIND = "ENTITY"
"""The type of every entity in a corpus that has only B, I and O."""

_PLACE = r"(?P<place>[BIMELSUW])"  # begins; inside, middle; end, last; single, unit, whole
_KIND = r"(?P<kind>\w[^\s,;|]*)"
_PHRASES = {
    *("NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP"),
    *("NC", "VC", "PC"),  # in the German CoNLL-2003
}


@dataclass(frozen=True)
class Notation:
    """A way to write a token's place in an entity, and the entity's type. O is always outside."""

    pattern: re.Pattern[str]
    example: str
    name: str = "tags"

    def read(self, cell: str) -> str | None:
        """The cell as O or in the form B-PER; None if it is no tag."""
        if cell.upper() == OUTSIDE:
            return OUTSIDE
        match = self.pattern.fullmatch(cell)
        if not match:
            return None
        parts = {"place": "I", "kind": UNTYPED_KIND} | match.groupdict()
        return f"{parts['place'].upper()}-{parts['kind']}"


PREFIXED = Notation(re.compile(f"{_PLACE}[-_]{_KIND}", re.IGNORECASE), "B-PER")
SUFFIXED = Notation(re.compile(f"{_KIND}[-_]{_PLACE}", re.IGNORECASE), "PER-B")
UNTYPED = Notation(re.compile(_PLACE), "B", "tags without types")
TYPE_ALONE = Notation(re.compile(r"(?P<kind>[^\W\d_]{2}[^\s,;|]*)"), "PER", "tags without prefixes")

_MARKED = (PREFIXED, SUFFIXED, UNTYPED)
_LEAST_OUTSIDE = 0.2
_TELLING_PLACES = {"BMES": "MW", "BILOU": "LU", "BIOES": "ES"}


def has_tag(cells: Sequence[str]) -> bool:
    """Whether a row has a cell that could hardly be anything but a tag, and another beside it."""
    return len(cells) > 1 and any(map(_is_marked, reversed(cells)))


@lru_cache(maxsize=4096)
def _is_marked(cell: str) -> bool:
    return any(notation.read(cell) for notation in _MARKED)


def only_inside(cells: Counter[str]) -> Counter[str]:
    """A column's cells, without the O."""
    return Counter({cell: count for cell, count in cells.items() if cell.upper() != OUTSIDE})


def notation_of(cells: Counter[str]) -> Notation:
    """The notation of a column. Cells in any other one count as mistakes."""
    inside = only_inside(cells)
    for notation in (*_MARKED, TYPE_ALONE):
        if any(map(notation.pattern.fullmatch, inside)):
            return notation
    return PREFIXED


def tag_share(cells: Counter[str]) -> float:
    """The share of a column that is tags. Any word could be a type alone, so those need many O."""
    notation = notation_of(cells)
    outside = cells[OUTSIDE] + cells[OUTSIDE.lower()]
    if notation is TYPE_ALONE and outside < _LEAST_OUTSIDE * cells.total():
        return 0
    tags = sum(count for cell, count in cells.items() if notation.read(cell))
    return tags / max(cells.total(), 1)


def holds_tags(cells: Counter[str]) -> bool:
    return tag_share(cells) >= 0.5


def is_typed(cells: Counter[str]) -> bool:
    """Whether a column's tags give both a place and a type, or are all O."""
    return notation_of(cells) in (PREFIXED, SUFFIXED)


def is_all_tags(cells: Counter[str]) -> bool:
    """Whether every cell is O, or has a place and a type."""
    return is_typed(cells) and tag_share(cells) == 1


def holds_phrases(cells: Counter[str]) -> bool:
    """Whether a column of tags marks syntactic chunks, such as B-NP, rather than entities."""
    inside = only_inside(cells)
    phrases = sum(count for cell, count in inside.items() if cell[2:].upper() in _PHRASES)
    return 2 * phrases > inside.total()


def scheme_name(taggings: Iterable[Sequence[str]]) -> str:
    """The usual name for the scheme of some sentences' tags, each O or in the form B-PER."""
    neighbours: Counter[tuple[str, str]] = Counter()
    for tags in taggings:
        neighbours.update(pairwise([OUTSIDE, *tags]))
    places = {tag[0] for _, tag in neighbours}
    openings: Counter[str] = Counter()
    for (before, tag), count in neighbours.items():
        if before == OUTSIDE:
            openings[tag[0]] += count
    for name, telling in _TELLING_PLACES.items():
        if not places.isdisjoint(telling):
            return name
    if "B" not in places:
        return "IO"
    return "IOB1" if openings["I"] > openings["B"] else "IOB2"
