"""The search that Optuna steers. Optuna itself is loaded only once a suggestion is needed."""

import math
from collections.abc import Sequence

from papertune.search.configuration import Configuration, Records
from papertune.search.group import Group
from papertune.search.samplers.choice import (
    GP_FEWEST_RESULTS,
    TPE_RANDOM_START,
    first_spread,
    gp_results,
)
from papertune.search.selection.promotion import with_promotions
from papertune.search.strategies.drawing import shortfall_notes, wanted_in
from papertune.search.strategies.protocol import Layout, Sampler, Strategy
from papertune.spec.metrics import Metric
from papertune.spec.schedule import SchedulerName
from papertune.spec.seeds import search_seeds
from papertune.spec.spaces.params import Params
from papertune.spec.spaces.space import Space, contains, groups_of
from papertune.store.manifest import Manifest


class OptunaSearch(Strategy):
    """`--trials` distinct configurations in each group, each proposed from the results so far."""

    first_stage = "by Optuna"
    draws = True
    scheduler: SchedulerName = "adaptive"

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

    def sampler(self, group: Group, start_with: Sequence[Params], manifest: Manifest) -> Sampler:
        from papertune.search.samplers.optuna_study import Suggester

        return Suggester(group, start_with, manifest)

    def method_in(self, manifest: Manifest) -> str:
        results = gp_results(manifest)
        if not results:
            return "Optuna's TPE sampler"
        method = "Optuna with a Gaussian process and expected improvement"
        return method if manifest.trials <= results else f"{method}, and TPE after {results} trials"

    def notes(self, manifest: Manifest, concurrency: int) -> list[str]:
        if notes := shortfall_notes(manifest):
            return notes
        at_once = math.ceil(concurrency / (len(groups_of(manifest.space)) * manifest.seeds))
        wanted, pace = manifest.trials, f"With {concurrency} at a time"
        if gp_results(manifest):
            least = first_spread(wanted)
            blind = max(least, GP_FEWEST_RESULTS + at_once - 1)
            rule, kind = "A Gaussian process learns from the first trials.", "chosen without it"
        else:
            least, blind = TPE_RANDOM_START, TPE_RANDOM_START + at_once - 1
            rule, kind = f"Optuna draws at random until {least} trials have finished.", "random"
        if blind < wanted:
            return [f"{rule} {pace}, about {blind} of the {wanted} will be {kind}."]
        advice = "Raise --trials" if wanted <= least else "Lower --concurrency"
        return [f"{rule} {pace}, all {wanted} will be {kind}. {advice} for it to learn."]
