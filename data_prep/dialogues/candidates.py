"""Dialogues as the candidate tracker reads them.

Each slot has candidates: no value, any value, and whatever the dialogue has proposed so far. A
candidate is a sequence with a step for each turn, from the one that proposes it to the last. A
step is the sum of four bags of features: the turn's, the slot's, the candidate's in this turn, and
those that the candidate always has.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from data_prep.dialogues.dialogue import ANY_VALUE, NO_VALUE, SLOTS, Dialogue, State
from data_prep.dialogues.evidence import Candidate, Evidence, EvidenceReader, Features
from data_prep.dialogues.lexicon import Lexicon
from data_prep.errors import DataError
from data_prep.ragged import Ints

MOST_TURNS = 200
"""Of a dialogue. Each turn may propose candidates, so steps grow with the square of the turns."""
UNREACHABLE = -100
"""The label of a gold value that is no candidate. torch's cross-entropy ignores it."""
_FEWEST_USES = 3


class Steps(NamedTuple):
    """The arrays of one dialogue, or of several. A decision is one slot's at one turn.

    Attributes:
        features: those of all the bags, one bag after another: names, until they are numbered.
        weights: each feature's.
        bag_sizes: each bag's number of features.
        bags: (steps, 4), the bags of each step.
        lengths: each candidate's number of steps.
        decisions: the decision that each step competes in.
        columns: each step's place among those that compete with it.
        labels: for each decision, the gold value's column.
    """

    features: NDArray[Any]
    weights: NDArray[np.float32]
    bag_sizes: Ints
    bags: Ints
    lengths: Ints
    decisions: Ints
    columns: Ints
    labels: Ints


@dataclass(frozen=True)
class Encoded:
    """A dialogue's steps, and for each slot the value of each column."""

    steps: Steps
    values: Sequence[Sequence[str]]

    def numbered(self, numbers: Mapping[str, int]) -> "Encoded":
        """With a number for each feature's name; 0 for those that have none."""
        features = np.array([numbers.get(name, 0) for name in self.steps.features])
        return replace(self, steps=self.steps._replace(features=features))

    def states(self, columns: Iterable[Sequence[int]]) -> list[State]:
        """From the chosen columns, (turns, slots), to each turn's state."""
        return [
            tuple(values[column] for values, column in zip(self.values, row, strict=True))
            for row in columns
        ]


def check_lengths(dialogues: Sequence[Dialogue], source: object) -> None:
    for number, dialogue in enumerate(dialogues, 1):
        if len(dialogue) > MOST_TURNS:
            cause = f"has {len(dialogue):,} turns; this tracker's limit is {MOST_TURNS}"
            raise DataError(f"{source}, dialogue {number}: {cause}")


def encode(dialogue: Dialogue, reader: EvidenceReader) -> Encoded:
    evidence = [reader.read(turn) for turn in dialogue]
    bags: list[Features] = []

    def add(bag: Features) -> int:
        bags.append(bag)
        return len(bags) - 1

    empty_bag = add({})
    turn_bags = [add(turn.turn) for turn in evidence]
    slot_bags = [{slot: add(turn.slots[slot]) for slot in SLOTS} for turn in evidence]
    values: dict[str, list[str]] = {slot: [] for slot in SLOTS}
    labels = np.full(len(dialogue) * len(SLOTS), UNREACHABLE)
    step_bags, lengths, decisions, columns = [], [], [], []
    for (slot, value), first in _first_turns(evidence).items():
        place, column = SLOTS.index(slot), len(values[slot])
        values[slot].append(value)
        lengths.append(len(dialogue) - first)
        lasting_bag = add(_lasting_features(slot, value, reader.lexicon))
        for at in range(first, len(dialogue)):
            own = evidence[at].candidates.get((slot, value))
            own_bag = add(own) if own else empty_bag
            step_bags.append((turn_bags[at], slot_bags[at][slot], own_bag, lasting_bag))
            decisions.append(at * len(SLOTS) + place)
            columns.append(column)
            if dialogue[at].state and dialogue[at].state[place] == value:
                labels[decisions[-1]] = column
    steps = Steps(
        features=np.array([name for bag in bags for name in bag], object),
        weights=np.array([weight for bag in bags for weight in bag.values()], np.float32),
        bag_sizes=np.array([len(bag) for bag in bags]),
        bags=np.array(step_bags),
        lengths=np.array(lengths),
        decisions=np.array(decisions),
        columns=np.array(columns),
        labels=labels,
    )
    return Encoded(steps, list(values.values()))


def feature_numbers(training: Iterable[Encoded]) -> dict[str, int]:
    """From 1, for the features that are used often enough to be learnt."""
    uses = Counter(name for dialogue in training for name in dialogue.steps.features)
    common = sorted(name for name, count in uses.items() if count >= _FEWEST_USES)
    return {name: number for number, name in enumerate(common, 1)}


def joined(dialogues: Iterable[Encoded]) -> Steps:
    """A batch. Bags and decisions are numbered on from one dialogue to the next."""
    renumbered, bags, decisions = [], 0, 0
    for dialogue in dialogues:
        own = dialogue.steps
        renumbered.append(own._replace(bags=own.bags + bags, decisions=own.decisions + decisions))
        bags += len(own.bag_sizes)
        decisions += len(own.labels)
    return Steps(*(np.concatenate(arrays) for arrays in zip(*renumbered, strict=True)))


def _first_turns(evidence: Sequence[Evidence]) -> dict[Candidate, int]:
    first = {(slot, value): 0 for slot in SLOTS for value in (NO_VALUE, ANY_VALUE)}
    for at, turn in enumerate(evidence):
        for candidate in turn.proposed:
            first.setdefault(candidate, at)
    return first


def _lasting_features(slot: str, value: str, lexicon: Lexicon) -> Features:
    if value in (NO_VALUE, ANY_VALUE):
        return {f"is {value}": 1, f"is {slot} {value}": 1}
    if value in lexicon.values[slot]:
        return {"is known": 1, f"is {slot} {value}": 1}
    return {"is unknown": 1, f"is unknown {slot}": 1}
