"""Reading `--set` flags."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from papertune.spec.errors import InputError, unknown
from papertune.spec.spaces.axes import Axis, Choice, Integer, Real
from papertune.spec.spaces.params import split_values
from papertune.spec.spaces.space import Space, with_values

RANGE = re.compile(r"(?P<low>[^,]+?)\.\.(?P<high>[^,:]+)(?::(?P<scale>.*))?")
_DECIMAL_COMMA = re.compile(r"^-?\d+,\d+(e-?\d+)?$|(^|,\s*)-?0,\d+(e-?\d+)?(,|$)")
_THOUSANDS_COMMA = re.compile(r"^\d{1,2},\d00$|^\d,\d{3}$|\d,0\d\d")


def parse_assignments(space: Space, assignments: Sequence[str]) -> dict[str, Axis]:
    """The axes that `NAME=V1,V2` gives, or `NAME=LOW..HIGH[:log]`."""
    changes: dict[str, Axis] = {}
    for assignment in assignments:
        name, text = _split(space, assignment)
        if name in changes:
            raise InputError(f"--set names {name} twice; list its values once, as {name}=V1,V2")
        axis = space.axes[name]
        if isinstance(axis, Choice) or not (found := RANGE.fullmatch(text)):
            changes[name] = _listed_axis(space, name, text)
        else:
            changes[name] = range_axis(axis, name, found)
    return changes


def comma_notes(space: Space, assignments: Sequence[str]) -> list[str]:
    """A note for each assignment whose comma may have been meant as part of a number."""
    notes = []
    for assignment in assignments:
        name, text = _split(space, assignment)
        if note := _axis_comma_note(space.axes[name], name, text):
            notes.append(note)
    return notes


def name_and_values(assignment: str) -> tuple[str, str]:
    name, _, text = assignment.partition("=")
    if not name.strip() or not text:
        raise InputError(f"--set {assignment!r}: expected NAME=V1,V2 or NAME=LOW..HIGH")
    return name.strip(), text


def _split(space: Space, assignment: str) -> tuple[str, str]:
    name, text = name_and_values(assignment)
    if name not in space.axes:
        name = name.replace("-", "_")
    if name not in space.axes:
        raise unknown("parameter", name, space.axes)
    return name, text.strip()


def _listed_axis(space: Space, name: str, text: str) -> Axis:
    axis = space.axes[name]
    try:
        values = dict.fromkeys(axis.parse(name, part) for part in _parts(axis, text))
    except InputError as error:
        if note := _axis_comma_note(axis, name, text):
            raise InputError(f"{error}. {note}") from None
        raise
    return with_values(space, {name: list(values)}).axes[name]


def _parts(axis: Axis, text: str) -> list[str]:
    return split_values(text) if isinstance(axis, Choice) else [p.strip() for p in text.split(",")]


def range_axis(axis: Real | Integer, name: str, found: re.Match[str]) -> Axis:
    flag = f"--set {name}={found[0]}"
    low, high = (axis.parse(name, found[end].strip()) for end in ("low", "high"))
    if isinstance(low, str) or isinstance(high, str) or low >= high:
        raise InputError(f"{flag}: a range goes from a number to a greater one")
    is_log = found["scale"] == "log"
    if found["scale"] not in (None, "log") or (is_log and low <= 0):
        raise InputError(f"{flag}: only :log may follow a range, above 0")
    fields: dict[str, Any] = {"values": (low, high), "bounds": (None, None), "has_grid": False}
    return replace(axis, **fields, continuous=True, log=is_log)


def _axis_comma_note(axis: Axis, name: str, text: str) -> str:
    return comma_note(name, text, may_be_decimal=any(isinstance(v, float) for v in axis.values))


def comma_note(name: str, text: str, *, may_be_decimal: bool) -> str:
    marks = []
    if may_be_decimal and _DECIMAL_COMMA.search(text):
        marks.append("a decimal mark, write a point")
    if _THOUSANDS_COMMA.search(text):
        marks.append("a thousands mark, leave it out")
    if not marks:
        return ""
    values = " and ".join(part.strip() for part in text.split(","))
    return f"--set {name}={text} is read as {values}. If a comma is {'; if '.join(marks)}."
