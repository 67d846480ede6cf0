"""Reading `--set` flags."""

import re
from collections.abc import Sequence
from dataclasses import replace

from papertune.spec.axes import Axis, Choice
from papertune.spec.errors import InputError, unknown
from papertune.spec.space import Space, with_values

_RANGE = re.compile(r"([^,]+?)\.\.([^,:]+)(?::(.*))?")


def parse_assignments(space: Space, assignments: Sequence[str], *, ranges: bool) -> dict[str, Axis]:
    """The axes that `NAME=V1,V2` gives, or `NAME=LOW..HIGH[:log]` if `ranges` are allowed."""
    changes: dict[str, Axis] = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        name = name if name in space.axes else name.replace("-", "_")
        if not equals or not text:
            raise InputError(f"--set {assignment!r}: expected NAME=VALUE or NAME=V1,V2")
        if name not in space.axes:
            raise unknown("parameter", name, space.axes)
        if name in changes:
            raise InputError(f"--set names {name} twice; list its values once, as {name}=V1,V2")
        axis = space.axes[name]
        if not isinstance(axis, Choice) and (found := _RANGE.fullmatch(text)):
            if not ranges:
                raise InputError(f"--set {assignment}: a range needs --search optuna")
            low, high = (axis.parse(name, end.strip()) for end in found.group(1, 2))
            if isinstance(low, str) or isinstance(high, str) or low >= high:
                raise InputError(f"--set {assignment}: a range goes from a number to a greater one")
            if found[3] not in (None, "log") or (found[3] and low <= 0):
                raise InputError(f"--set {assignment}: only :log may follow a range, above 0")
            changes[name] = replace(axis, values=(low, high), continuous=True, log=bool(found[3]))  # type: ignore[arg-type]
        else:
            values = dict.fromkeys(axis.parse(name, part.strip()) for part in text.split(","))
            changes[name] = with_values(space, {name: list(values)}).axes[name]
    return changes
