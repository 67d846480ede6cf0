"""A job's `start_with`, as whole configurations of the space that the flags leave."""

from papertune.spec.checks import check_params
from papertune.spec.errors import InputError
from papertune.spec.job import Job
from papertune.spec.spaces.axes import show_values
from papertune.spec.spaces.params import Params, matches, show, show_all
from papertune.spec.spaces.space import (
    Space,
    can_draw,
    combinations_of,
    contains,
    groups_of,
    narrowed,
    tidy_params,
)


def start_points(job: Job, space: Space, *, draws: bool) -> tuple[list[Params], list[str]]:
    """The points to try first, and a note for each that `--set` has excluded.

    Args:
        draws: whether the search has a use for them. If not, they need only be legal.
    """
    points: list[Params] = []
    notes = []
    for declared in job.start_with:
        check_params(job.space, declared, "start_with")
        if not draws:
            continue
        params = tidy_params(job.space, declared)
        _check_drawable(params, job.space, space)
        whole = [point for point in _completed(params, space) if contains(space, point)]
        if not whole:
            cause = "--set" if space.allows(params) else "A constraint"
            notes.append(f"{cause} excludes the start point {show_all(params)}, so it is skipped.")
        points += whole
    return points, notes


def _check_drawable(params: Params, declared: Space, space: Space) -> None:
    for name, value in params.items():
        axes = declared.axes[name], space.axes[name]
        is_searched = len(declared.axes[name].values) > 1
        if is_searched and not any(can_draw(axis, value) for axis in axes):
            values = show_values(declared.axes[name], as_range=True)
            raise InputError(
                f"start_with: {name}={show(value)} is outside the space, where {name} is "
                f"{values}. Widen the space, or move the start point"
            )


def _completed(params: Params, space: Space) -> list[Params]:
    """A configuration for each group that `params` may belong to."""
    first = {name: axis.values[0] for name, axis in space.axes.items()}
    given = {name: value for name, value in params.items() if len(space.axes[name].values) > 1}
    groups = [group for group in groups_of(space) if matches({**group, **given}, group)]
    return [next(combinations_of(narrowed(space, first | given | group))) for group in groups]
