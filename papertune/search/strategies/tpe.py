"""The search that Optuna's TPE steers. Optuna itself is loaded only once a suggestion is needed."""

import math
from collections.abc import Sequence

from papertune.search.configuration import Configuration, Records
from papertune.search.group import Group
from papertune.search.promotion import with_promotions
from papertune.search.strategies.drawing import shortfall_notes, wanted_in
from papertune.search.strategies.protocol import Layout, Sampler, Strategy
from papertune.spec.metrics import Metric
from papertune.spec.params import Params
from papertune.spec.seeds import search_seeds
from papertune.spec.space import Space, contains, groups_of
from papertune.store.manifest import Manifest

RANDOM_START = 10
"""TPE draws at random until this many of a group's configurations have a result."""


class OptunaSearch(Strategy):
    """`--trials` distinct configurations in each group, each proposed from the results so far."""

    first_stage = "by Optuna"
    method = "Optuna's TPE sampler"
    draws = True

    def lay_out(self, manifest: Manifest, space: Space, metric: Metric, records: Records) -> Layout:
        """All that has been proposed within the space; lowering `--trials` discards none."""
        seeds = search_seeds(manifest.seeds)
        points = [params for params in manifest.suggested if contains(space, params)]
        configs = [Configuration.of(point, "search", seeds, records) for point in points]
        lacking = wanted_in(manifest, space) - len(configs)
        if lacking > 0:
            return Layout(configs, unlisted=lacking, unsuggested=lacking)
        return Layout(with_promotions(configs, metric))

    def size(self, space: Space, trials: int) -> float:
        return len(groups_of(space)) * trials

    def sampler(self, group: Group, start_with: Sequence[Params], seed: int) -> Sampler:
        from papertune.search.optuna_study import Suggester

        return Suggester(group, start_with, RANDOM_START, seed)

    def notes(self, manifest: Manifest, concurrency: int) -> list[str]:
        if notes := shortfall_notes(manifest):
            return notes
        at_once = math.ceil(concurrency / (len(groups_of(manifest.space)) * manifest.seeds))
        random, wanted = RANDOM_START + at_once - 1, manifest.trials
        rule = f"Optuna draws at random until {RANDOM_START} trials have finished."
        pace = f"With {concurrency} at a time"
        if random < wanted:
            return [f"{rule} {pace}, about {random} of the {wanted} will be random."]
        advice = "Raise --trials" if wanted <= RANDOM_START else "Lower --concurrency"
        return [f"{rule} {pace}, all {wanted} will be random. {advice} for it to learn."]
