"""What the searches that draw `--trials` configurations have in common."""

from papertune.search.plan import wanted_in
from papertune.spec.spaces.axes import Choice, span_of
from papertune.spec.spaces.params import show
from papertune.spec.spaces.space import groups_of, narrowed
from papertune.store.manifest import Manifest


def shortfall_notes(manifest: Manifest) -> list[str]:
    spaces = [narrowed(manifest.space, group) for group in groups_of(manifest.space)]
    count = max(wanted_in(manifest, space) for space in spaces)
    if count == manifest.trials:
        return []
    note = (
        f"The search will try {count} configurations, not {manifest.trials}: the space has no "
        "more, since a list of values is a choice among them."
    )
    for name, axis in manifest.space.axes.items():
        if isinstance(axis, Choice) or span_of(axis) or name in manifest.space.group_by:
            continue
        numbers = sorted(value for value in axis.values if not isinstance(value, str))
        if len(numbers) > 1:
            low, high = show(numbers[0]), show(numbers[-1])
            between = (
                f"{type(axis).__name__}.between({low}, {high}{', log=True' if axis.log else ''})"
            )
            flag = f"--set {name}={numbers[0]}..{numbers[-1]}{':log' if axis.log else ''}"
            return [f"{note} To draw from a range, write {between}, or {flag}"]
    return [note]
