"""The searches that list their configurations: one grid, or a coarse grid and then fine ones."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from papertune.search.configuration import Configuration
from papertune.search.group import Group
from papertune.search.strategies.protocol import Strategy
from papertune.spec.spaces.params import Params, Value, matches
from papertune.spec.spaces.space import (
    Space,
    branches_of,
    groups_of,
    parents_in,
    size_of,
)
from papertune.spec.spaces.windows import is_on_edge, is_refinable, window
from papertune.store.decisions import Decision, GridProposed
from papertune.store.history import Course
from papertune.store.manifest import Manifest
from papertune.store.records import Stage

MOST_FINE_GRIDS = 3
"""One around the coarse optimum, and two more while the optimum stays on an edge."""


class GridSearch(Strategy):
    """Every combination of the listed values."""

    first_stage = "in the grid"
    method = "an exhaustive grid"
    stage: Stage = "search"

    def begin(self, manifest: Manifest, group: Group, course: Course) -> list[Decision]:
        grid = GridProposed(group=group.params, stage=self.stage, reason="the listed values")
        return [] if course.grids else [grid]

    def size(self, space: Space, trials: int) -> float:
        return size_of(space)

    def notes(self, manifest: Manifest, concurrency: int) -> list[str]:
        return _ruled_out(manifest.space)


class RefiningSearch(GridSearch):
    """The grid, and then a fine grid of three values an axis around the best point."""

    first_stage = "in the coarse grid"
    method = "a coarse grid and then finer ones around its best point"
    stage: Stage = "coarse"
    finds_fronts = False

    def extend(self, group: Group, course: Course) -> list[Decision]:
        # What --finalists has finished does not move the grids.
        searched = [c for c in group.ranking if all(r.stage != "finalist" for r in c.finished)]
        if not searched or len(course.grids) > MOST_FINE_GRIDS:
            return []
        best, axes = searched[0].params, group.space.axes
        tried = _values_tried(group.space, best, group.configs)
        is_refined = any(searched[0] is c for grid in group.grids[1:] for c in grid.configs)
        edges = [name for name in tried if is_on_edge(axes[name], tried[name], best[name])]
        if not tried or (is_refined and not edges):
            return []
        windows: Any = {name: window(axes[name], tried[name], best[name]) for name in tried}
        reason = f"on the edge for {', '.join(edges)}" if is_refined else "around the best point"
        return [
            GridProposed(
                group=group.params, stage="fine", centre=best, values=windows, reason=reason
            )
        ]

    def unlisted(self, group: Group) -> int:
        best = (group.ranking or group.configs)[0].params
        return _fine_size(len(_refinable(group.space, best))) if len(group.grids) == 1 else 0

    def size(self, space: Space, trials: int) -> float:
        refined = max(len(_refinable(space, branch)) for branch in branches_of(space))
        return size_of(space) + len(groups_of(space)) * _fine_size(refined)


def _ruled_out(space: Space) -> list[str]:
    if not space.constraints:
        return []
    whole = int(size_of(replace(space, constraints=())))
    return [
        f"Ruled out by the constraints: {whole - int(size_of(space))} of {whole} configurations"
    ]


def _fine_size(axes: int) -> int:
    """The centre has run already."""
    return int(3**axes) - 1


def _refinable(space: Space, params: Params) -> list[str]:
    """The axes that a fine grid around this point would add values to."""
    fixed = {*parents_in(space), *space.group_by}
    return [
        name
        for name, axis in space.axes.items()
        if is_refinable(axis) and name not in fixed and matches(params, axis.when)
    ]


def _values_tried(
    space: Space, best: Params, configs: Iterable[Configuration]
) -> dict[str, set[Value]]:
    points = [config.params for config in configs]
    return {name: {p[name] for p in points if name in p} for name in _refinable(space, best)}
