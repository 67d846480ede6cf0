"""Seeded random search."""

from itertools import islice

from papertune.search.configuration import Configuration, Records
from papertune.search.selection.promotion import with_promotions
from papertune.search.strategies.drawing import shortfall_notes, wanted_in
from papertune.search.strategies.protocol import Layout, Strategy
from papertune.spec.metrics import Metric
from papertune.spec.seeds import search_seeds
from papertune.spec.spaces.draws import distinct_draws
from papertune.spec.spaces.space import Space, groups_of
from papertune.store.manifest import Manifest


class RandomSearch(Strategy):
    """The first `--trials` distinct draws of a seeded sequence, so more trials extend it."""

    first_stage = "at random"
    method = "random search"
    draws = True
    is_random = True

    def lay_out(self, manifest: Manifest, space: Space, metric: Metric, records: Records) -> Layout:
        points = islice(
            distinct_draws(space, manifest.search_seed, set()), wanted_in(manifest, space)
        )
        seeds = search_seeds(manifest.seeds)
        configs = [Configuration.of(point, "search", seeds, records) for point in points]
        return Layout(with_promotions(configs, metric))

    def size(self, space: Space, trials: int) -> float:
        return len(groups_of(space)) * trials

    def notes(self, manifest: Manifest, concurrency: int) -> list[str]:
        return shortfall_notes(manifest)
