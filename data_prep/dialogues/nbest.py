"""Turns in the form of dstc2-nbest (Mrkšić et al. 2017): objects with scored hypotheses.

    {"system_transcript": "Thai food, right?", "system_acts": [["food", "thai"], "area"],
     "transcript": "yes north", "asr": [["yes north", 0.8], ["yes", 0.2]],
     "turn_label": [["area", "north"]]}

An act is a slot that is requested, or a slot and a value that are confirmed. A label gives only
what the turn adds to the goal.
"""

import json
import sys
from collections.abc import Mapping
from typing import Any

from data_prep.dialogues.dialogue import SLOTS, Hypothesis, State, Turn, ranked
from data_prep.errors import DataError, excerpt

# A user's requests are no part of the goal, and nor is an answer that belongs to no slot.
_NO_GOAL = ("request", "")


def nbest_turn(fields: Mapping[str, Any], place: str, before: State | None) -> Turn:
    """`before` is the goal before this turn, or None if no label is needed."""
    if "asr" not in fields and "transcript" not in fields:
        raise DataError(f"{place}: has neither 'asr' nor 'transcript'")
    prompt = _field(fields, "system_transcript", str, place)
    hypotheses = _hypotheses(_field(fields, "asr", list, place), place) if "asr" in fields else ()
    if "transcript" in fields:
        transcript = _field(fields, "transcript", str, place)
    else:
        transcript = hypotheses[0][0]
    requested, confirmed = [], []
    for act in _field(fields, "system_acts", list, place) if "system_acts" in fields else []:
        match act:
            case str(slot):
                requested.append(_slot_name(slot))
            case [str(slot), str(value)]:
                confirmed.append((_slot_name(slot), _value_name(value)))
            case _:
                raise _unexpected(place, "an act to be a slot, or [slot, value]", act)
    return Turn(
        prompt=prompt,
        transcript=transcript,
        asr=hypotheses[0][0] if hypotheses else transcript,
        state=_goal(before, _field(fields, "turn_label", list, place), place) if before else (),
        hypotheses=hypotheses,
        has_acts="system_acts" in fields,
        requested=tuple(requested),
        confirmed=tuple(confirmed),
    )


def _field(fields: Mapping[str, Any], name: str, kind: type, place: str) -> Any:
    if name not in fields:
        raise DataError(f"{place}: has no {name!r}")
    if not isinstance(fields[name], kind):
        expected = "text" if kind is str else "a list"
        raise _unexpected(place, f"{name!r} to be {expected}", fields[name])
    return fields[name]


def _hypotheses(entries: list[Any], place: str) -> tuple[Hypothesis, ...]:
    weighted = []
    for entry in entries:
        match entry:
            case [str(text), float(share) | int(share)] if 0 <= share <= 1:
                weighted.append((sys.intern(text), share))
            case _:
                raise _unexpected(place, "a hypothesis to be [text, probability]", entry)
    if weighted and not any(share for _, share in weighted):
        raise DataError(f"{place}: every hypothesis has the probability 0")
    return ranked(weighted)


def _goal(before: State, labels: list[Any], place: str) -> State:
    goal = dict(zip(SLOTS, before, strict=True))
    for label in labels:
        match label:
            case [str(slot), str()] if _slot_name(slot) in _NO_GOAL:
                continue
            case [str(slot), str(value)] if _slot_name(slot) in SLOTS and value.strip():
                goal[_slot_name(slot)] = _value_name(value)
            case _:
                expected = f"a label to be [slot, value], for one of {', '.join(SLOTS)}"
                raise _unexpected(place, expected, label)
    return tuple(goal.values())


def _slot_name(text: str) -> str:
    return "".join(text.lower().split())


def _value_name(text: str) -> str:
    return " ".join(text.lower().split())


def _unexpected(place: str, expected: str, found: Any) -> DataError:
    return DataError(f"{place}: expected {expected}, not {excerpt(json.dumps(found))}")
