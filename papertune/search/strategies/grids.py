"""The searches that list their configurations: one grid, or a coarse grid and then fine ones."""

from collections.abc import Iterable
from dataclasses import replace

from papertune.search.configuration import Configuration, Records, are_settled, ranked
from papertune.search.group import Grid
from papertune.search.selection.promotion import with_promotions
from papertune.search.strategies.protocol import Layout, Strategy
from papertune.spec.metrics import Metric
from papertune.spec.seeds import search_seeds
from papertune.spec.spaces.params import Params, Value, key_of, matches
from papertune.spec.spaces.space import (
    Space,
    branches_of,
    groups_of,
    narrowed,
    parents_in,
    size_of,
    with_values,
)
from papertune.spec.spaces.windows import is_on_edge, is_refinable, window
from papertune.store.manifest import Manifest
from papertune.store.records import Stage

MOST_FINE_GRIDS = 3
"""One around the coarse optimum, and two more while the optimum stays on an edge."""


class GridSearch(Strategy):
    """Every combination of the listed values."""

    first_stage = "in the grid"
    method = "an exhaustive grid"

    def lay_out(self, manifest: Manifest, space: Space, metric: Metric, records: Records) -> Layout:
        configs = with_promotions(_listed(manifest, space, "search", records), metric)
        return Layout(configs, grids=[Grid("search", space, configs)])

    def size(self, space: Space, trials: int) -> float:
        return size_of(space)

    def notes(self, manifest: Manifest, concurrency: int) -> list[str]:
        return _ruled_out(manifest.space)


class RefiningSearch(Strategy):
    """The grid, and then a fine grid of three values an axis around the best point."""

    first_stage = "in the coarse grid"
    method = "a coarse grid and then finer ones around its best point"
    follows_edges = True
    finds_fronts = False

    def lay_out(self, manifest: Manifest, space: Space, metric: Metric, records: Records) -> Layout:
        """Grid after grid, for as long as the records settle where the next one lies."""
        grids: list[Grid] = []
        known: dict[str, Configuration] = {}
        next_space = space
        while True:
            stage: Stage = "fine" if grids else "coarse"
            listed = _listed(manifest, next_space, stage, records)
            listed = [known.setdefault(key_of(config.params), config) for config in listed]
            grids.append(Grid(stage, next_space, listed))
            configs = with_promotions(list(known.values()), metric)
            # What --finalists has finished since does not move the grids.
            searched = [c for c in configs if all(r.stage != "finalist" for r in c.finished)]
            ranking = ranked(searched, metric)
            best = ranking[0].params if ranking else listed[0].params
            tried = _values_tried(space, best, configs)
            on_edge = _edges(space, best, configs) if ranking else []

            is_decided = are_settled(configs) and bool(ranking)
            needs_another = bool(tried) if stage == "coarse" else bool(on_edge)
            if not is_decided or not needs_another or len(grids) > MOST_FINE_GRIDS:
                unlisted = _fine_size(len(tried)) if stage == "coarse" else 0
                return Layout(configs, unlisted=unlisted, grids=grids)
            windows = {name: window(space.axes[name], tried[name], best[name]) for name in tried}
            next_space = with_values(narrowed(space, best), windows)

    def size(self, space: Space, trials: int) -> float:
        refined = max(len(_refinable(space, branch)) for branch in branches_of(space))
        return size_of(space) + len(groups_of(space)) * _fine_size(refined)

    def notes(self, manifest: Manifest, concurrency: int) -> list[str]:
        return _ruled_out(manifest.space)


def _ruled_out(space: Space) -> list[str]:
    if not space.constraints:
        return []
    whole = int(size_of(replace(space, constraints=())))
    return [
        f"Ruled out by the constraints: {whole - int(size_of(space))} of {whole} configurations"
    ]


def _listed(
    manifest: Manifest, space: Space, stage: Stage, records: Records
) -> list[Configuration]:
    seeds = search_seeds(manifest.seeds)
    return [Configuration.of(params, stage, seeds, records) for params in space.grid()]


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


def _edges(space: Space, best: Params, configs: Iterable[Configuration]) -> list[str]:
    tried = _values_tried(space, best, configs)
    return [name for name in tried if is_on_edge(space.axes[name], tried[name], best[name])]
