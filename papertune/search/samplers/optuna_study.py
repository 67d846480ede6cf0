"""Optuna's view of a group's search. Every study is rebuilt from the run folder."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
)
from optuna.trial import FrozenTrial, TrialState

from papertune.search.configuration import Configuration
from papertune.search.group import Group
from papertune.search.optuna_trials import (
    ask_for,
    distribution_of,
    draw,
    frozen_trial,
    quiet,
    study_of,
    tell_result,
)
from papertune.search.samplers.choice import TPE_RANDOM_START, first_spread, gp_results
from papertune.search.samplers.gp.cube import Cube
from papertune.spec.spaces.axes import Real, span_of
from papertune.spec.spaces.draws import distinct_draws, printable_draw
from papertune.spec.spaces.params import Params, key_of
from papertune.spec.spaces.space import Space
from papertune.store.decisions import Proposed
from papertune.store.manifest import Manifest

_TPE_PROPOSALS = 6
_START_DRAWS = 100
_SEED_STRIDE = 100_003  # more than a run has trials


class Suggester:
    """Optuna's suggestions for one group, none of them made twice.

    Each follows from the search's seed, the earlier suggestions and their results, and from nothing
    else. So a search that was interrupted goes on as if it had not been.
    """

    def __init__(self, group: Group, start_with: Sequence[Params], manifest: Manifest) -> None:
        self._group, self._space, self._manifest = group, group.space, manifest
        self._start_with = start_with
        self._seed = manifest.search_seed * _SEED_STRIDE % 2**32
        self._gp_results = gp_results(manifest) if _distributions(group.space) else 0
        self._seen = {key_of(config.params): config for config in group.configs}
        self._rebuild()

    def suggest(self) -> Proposed:
        """A new configuration. The space must have one left."""
        sampler, reason = "tpe", f"chosen on {self._results} results"
        with quiet():
            if given := next(filter(self._is_new, self._start_with), None):
                params, sampler, reason = self._ask_for(given), "given", "the job's start_with"
            elif self._results < self._gp_results:
                trial, sampler = self._study.ask(), "gp"
                params = draw(trial, self._space)
                self._asked[key_of(params)] = trial
            elif self._results < TPE_RANDOM_START:
                params = self._ask_for(self._first_new(self._tpe_start))
            else:
                params = self._ask_for(self._from_tpe())
        self._seen[key_of(params)] = Configuration(params, "search", {0: None})
        return Proposed(group=self._group.params, params=params, sampler=sampler, reason=reason)

    def tell(self, config: Configuration) -> None:
        """Take the result of a suggestion, all of whose seeds have run."""
        self._seen[key_of(config.params)] = config
        if trial := self._asked.pop(key_of(config.params), None):
            self._results += 1
            with quiet():
                tell_result(self._study, trial, _as_lesson(config, self._group))
        else:  # it was resumed, and Optuna cannot change a result
            self._rebuild()

    def _rebuild(self) -> None:
        self._asked: dict[str, optuna.Trial] = {}
        self._results = sum(not config.missing_seeds for config in self._seen.values())
        self._random_draws = distinct_draws(self._space, self._seed, set())
        self._tpe_start = _random_start(self._space, self._seed)
        with quiet():
            self._study = study_of(self._group, [])
            for config in self._seen.values():
                if config.missing_seeds:
                    self._ask_for(config.params)
                else:
                    self._study.add_trial(_as_lesson(config, self._group))
            if self._results < self._gp_results:
                self._study.sampler = self._gaussian_process(self._manifest)

    def _gaussian_process(self, manifest: Manifest) -> optuna.samplers.BaseSampler:
        from papertune.search.samplers.gp.sampler import GaussianProcessSampler

        sampler = GaussianProcessSampler(
            self._space,
            _distributions(self._space),
            self._first_new,
            manifest.schedule,
            first_spread(manifest.trials),
            manifest.search_seed,
        )
        sampler.catch_up(self._study, given=len(set(map(key_of, self._start_with))))
        return sampler

    def _from_tpe(self) -> Params:
        """The first of TPE's proposals that is legal and new; or else one near its last.

        TPE knows no constraint, and may repeat itself.
        """
        generator = np.random.default_rng([self._seed, len(self._seen)])
        self._study.sampler = optuna.samplers.TPESampler(
            seed=int(generator.integers(2**32)),
            constant_liar=True,
            n_startup_trials=TPE_RANDOM_START,
        )
        for _ in range(_TPE_PROPOSALS):
            trial = self._study.ask()
            params = _printable(draw(trial, self._space), self._space)
            self._study.tell(trial, state=TrialState.FAIL)  # so that TPE learns nothing from it
            if self._is_new(params):
                return params
        return self._first_new(Cube(self._space).neighbours(params, generator))

    def _is_new(self, params: Params) -> bool:
        return key_of(params) not in self._seen and self._space.allows(params)

    def _first_new(self, candidates: Iterator[Params]) -> Params:
        """The first that is legal and has not been suggested; or else a random one that is."""
        return next(filter(self._is_new, chain(candidates, self._random_draws)))

    def _ask_for(self, params: Params) -> Params:
        self._asked[key_of(params)] = ask_for(self._study, params, self._space)
        return params


def _random_start(space: Space, seed: int) -> Iterator[Params]:
    """What TPE draws while it has too few results to learn from."""
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed))
    for _ in range(_START_DRAWS):
        yield _printable(draw(study.ask(), space), space)


def _printable(params: Params, space: Space) -> Params:
    rounded: dict[str, Any] = dict(params)
    for name, axis in space.axes.items():
        if name in params and isinstance(axis, Real) and (span := span_of(axis)):
            rounded[name] = printable_draw(rounded[name], *span, log=axis.log)
    return rounded


def _as_lesson(config: Configuration, group: Group) -> FrozenTrial:
    """The result as a sampler should learn it.

    TPE passes over failed trials, so a region where trials diverge or fail would look unexplored
    and draw it in. It ranks a pruned trial without a curve below all others.
    """
    trial = frozen_trial(config, group)
    if trial.state == TrialState.FAIL:
        trial.state, trial.intermediate_values = TrialState.PRUNED, {}
    return trial


def _distributions(space: Space) -> dict[str, BaseDistribution]:
    return {
        name: distribution_of(axis) for name, axis in space.axes.items() if len(axis.values) > 1
    }
