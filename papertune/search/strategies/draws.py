"""The searches that draw `--trials` configurations: at random, or as Optuna steers them."""

import math
from dataclasses import replace

from papertune.search.configuration import Configuration
from papertune.search.group import Group
from papertune.search.plan import wanted_in
from papertune.search.samplers.choice import (
    GP_FEWEST_RESULTS,
    SAMPLERS,
    TPE_RANDOM_START,
    first_spread,
    gp_results,
)
from papertune.search.strategies.protocol import Sampler, Strategy
from papertune.spec.job import Job
from papertune.spec.spaces.axes import Choice, span_of
from papertune.spec.spaces.draws import distinct_draws
from papertune.spec.spaces.params import key_of, show
from papertune.spec.spaces.space import contains, groups_of, narrowed, tidy_params
from papertune.store.decisions import Decision, Proposed
from papertune.store.history import Course
from papertune.store.manifest import Manifest


class RandomSearch(Strategy):
    """The first `--trials` distinct draws of a seeded sequence, so more trials extend it."""

    first_stage = "at random"
    method = "random search"
    draws = True

    def sampler(self, group: Group, manifest: Manifest, job: Job) -> Sampler:
        return _RandomSampler(group, manifest.search_seed)

    def notes(self, manifest: Manifest, concurrency: int) -> list[str]:
        return _shortfall_notes(manifest)


class _RandomSampler(Sampler):
    def __init__(self, group: Group, seed: int) -> None:
        self._group, self._reason = group.params, f"drawn with the search seed {seed}"
        known = {key_of(config.params) for config in group.configs}
        self._draws = (
            p for p in distinct_draws(group.space, seed, set()) if key_of(p) not in known
        )

    def suggest(self) -> Proposed:
        params = next(self._draws)
        return Proposed(group=self._group, params=params, sampler="random", reason=self._reason)

    def tell(self, config: Configuration) -> None:
        """It learns nothing."""


class OptunaSearch(Strategy):
    """`--trials` distinct configurations in each group, each proposed from the results so far."""

    first_stage = "by Optuna"
    draws = True

    def begin(self, manifest: Manifest, group: Group, course: Course) -> list[Decision]:
        """All that Optuna has ever proposed within the space; lowering `--trials` discards none."""
        return [
            replace(proposal, reason="proposed before, and within the space")
            for key, proposal in course.ever_proposed.items()
            if key not in course.proposals and proposal.sampler != "random"
            if contains(group.space, tidy_params(group.space, proposal.params))
        ]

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
        if (notes := _shortfall_notes(manifest)) or manifest.sampler not in SAMPLERS:
            return notes
        at_once = math.ceil(concurrency / (len(groups_of(manifest.space)) * manifest.trials_each))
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


def _shortfall_notes(manifest: Manifest) -> list[str]:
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
