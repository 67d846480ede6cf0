"""Entity and surface-form F1, as the WNUT-17 task defines them.

seqeval has no surface-form score, and the two scores share their spans. The tests compare with it.
"""

from collections.abc import Sequence, Set
from typing import NamedTuple

Tags = Sequence[str]
"""A sentence's: O, or B- or I- and a type."""


class Entity(NamedTuple):
    """The tokens from `start` up to, but not including, `end`."""

    start: int
    end: int
    kind: str


def entities(tags: Tags) -> list[Entity]:
    """An I- tag after O, or after another type, opens an entity."""
    found: list[Entity] = []
    for at, tag in enumerate(tags):
        if tag[0] == "I" and found and found[-1][1:] == (at, tag[2:]):
            found[-1] = found[-1]._replace(end=at + 1)
        elif tag != "O":
            found.append(Entity(at, at + 1, tag[2:]))
    return found


def entity_scores(
    words: Sequence[Sequence[str]], gold: Sequence[Tags], predicted: Sequence[Tags]
) -> dict[str, float]:
    """Precision, recall and F1 over entities, and over their distinct forms. 0 / 0 is 0.

    An entity is correct if its span and type are. A form is its words, in their case, and type.
    """
    true, answered = (
        {(row, entity) for row, tags in enumerate(tagging) for entity in entities(tags)}
        for tagging in (gold, predicted)
    )
    sets = [true & answered, answered, true]
    forms = [{(*words[row][e.start : e.end], e.kind) for row, e in each} for each in sets]
    return _scores("entity", *sets) | _scores("surface", *forms)


def _scores(
    name: str, correct: Set[object], answered: Set[object], true: Set[object]
) -> dict[str, float]:
    return {
        f"{name}_f1": 2 * len(correct) / max(len(answered) + len(true), 1),
        f"{name}_precision": len(correct) / max(len(answered), 1),
        f"{name}_recall": len(correct) / max(len(true), 1),
    }
