"""The search that Optuna steers. Optuna itself is loaded only once a suggestion is needed."""

import math
from dataclasses import replace

from papertune.search.group import Group
from papertune.search.samplers.choice import (
    GP_FEWEST_RESULTS,
    SAMPLERS,
    TPE_RANDOM_START,
    first_spread,
    gp_results,
)
from papertune.search.strategies.drawing import shortfall_notes
from papertune.search.strategies.protocol import Sampler, Strategy
from papertune.spec.job import Job
from papertune.spec.schedule import SchedulerName
from papertune.spec.spaces.space import Space, contains, groups_of, tidy_params
from papertune.store.decisions import Decision
from papertune.store.history import Course
from papertune.store.manifest import Manifest


class OptunaSearch(Strategy):
    """`--trials` distinct configurations in each group, each proposed from the results so far."""

    first_stage = "by Optuna"
    draws = True
    scheduler: SchedulerName = "adaptive"

    def begin(self, manifest: Manifest, group: Group, course: Course) -> list[Decision]:
        """All that Optuna has ever proposed within the space; lowering `--trials` discards none."""
        return [
            replace(proposal, reason="proposed before, and within the space")
            for key, proposal in course.ever_proposed.items()
            if key not in course.proposals and proposal.sampler != "random"
            if contains(group.space, tidy_params(group.space, proposal.params))
        ]

    def size(self, space: Space, trials: int) -> float:
        return len(groups_of(space)) * trials

    def sampler(self, group: Group, manifest: Manifest, job: Job) -> Sampler:
        from papertune.search.samplers.optuna_study import Suggester
        from papertune.search.samplers.own import OwnSuggester

        first = [params for params in manifest.start_with if contains(group.space, params)]
        if manifest.sampler in SAMPLERS:
            return Suggester(group, first, manifest)
        return OwnSuggester(group, first, job.sampler)

    def method_in(self, manifest: Manifest) -> str:
        if manifest.sampler not in SAMPLERS:
            return f"Optuna with the sampler {manifest.sampler}"
        results = gp_results(manifest)
        if not results:
            return "Optuna's TPE sampler"
        method = "Optuna with a Gaussian process and expected improvement"
        return method if manifest.trials <= results else f"{method}, and TPE after {results} trials"

    def notes(self, manifest: Manifest, concurrency: int) -> list[str]:
        if (notes := shortfall_notes(manifest)) or manifest.sampler not in SAMPLERS:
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
