"""Optuna's view of a group's search. Every study is rebuilt from the manifest and the records."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState

from papertune.search.configuration import Configuration
from papertune.search.group import Group
from papertune.search.optuna_trials import (
    distribution_of,
    frozen_trial,
    open_names,
    quiet,
    study_of,
)
from papertune.search.samplers.choice import TPE_RANDOM_START, first_spread, gp_results
from papertune.search.samplers.gp.cube import Cube
from papertune.spec.spaces.axes import Axis, Real, span_of
from papertune.spec.spaces.draws import distinct_draws, printable_draw
from papertune.spec.spaces.params import Params, Value, key_of, matches
from papertune.spec.spaces.space import Space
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
        self._group, self._space = group, group.space
        self._seen = {key_of(config.params) for config in group.configs}
        self._start_with = start_with
        self._asked: dict[str, optuna.Trial] = {}
        self._results = sum(not config.missing_seeds for config in group.configs)
        self._seed = manifest.search_seed * _SEED_STRIDE % 2**32
        self._random_draws = distinct_draws(group.space, self._seed, set())
        self._tpe_start = _random_start(group.space, self._seed)
        self._gp_results = gp_results(manifest) if _distributions(group.space) else 0
        with quiet():
            self._study = study_of(group, [])
            for config in group.configs:
                if config.missing_seeds:
                    self._ask_for(config.params)
                else:
                    self._study.add_trial(_as_lesson(config, group))
            if self._results < self._gp_results:
                self._study.sampler = self._gaussian_process(manifest)

    def suggest(self) -> Params:
        """A new configuration. The space must have one left."""
        with quiet():
            if given := next(filter(self._is_new, self._start_with), None):
                params = self._ask_for(given)
            elif self._results < self._gp_results:
                trial = self._study.ask()
                params = _draw(trial, self._space)
                self._asked[key_of(params)] = trial
            elif self._results < TPE_RANDOM_START:
                params = self._ask_for(self._first_new(self._tpe_start))
            else:
                params = self._ask_for(self._from_tpe())
        self._seen.add(key_of(params))
        return params

    def tell(self, config: Configuration) -> None:
        """Take the result of a suggestion, all of whose seeds have run."""
        trial = self._asked.pop(key_of(config.params))
        self._results += 1
        with quiet():
            lesson = _as_lesson(config, self._group)
            for epoch, value in lesson.intermediate_values.items():
                trial.report(value, epoch)
            self._study.tell(trial, lesson.values, lesson.state)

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
            params = _printable(_draw(trial, self._space), self._space)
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
        names = open_names(self._space, params)
        self._study.enqueue_trial({name: params[name] for name in names})
        self._asked[key_of(params)] = trial = self._study.ask()
        for name in names:
            _suggest(trial, name, self._space.axes[name])
        return params


def _random_start(space: Space, seed: int) -> Iterator[Params]:
    """What TPE draws while it has too few results to learn from."""
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed))
    for _ in range(_START_DRAWS):
        yield _printable(_draw(study.ask(), space), space)


def _draw(trial: optuna.Trial, space: Space) -> Params:
    params: dict[str, Value] = {}
    for name, axis in space.axes.items():
        if matches(params, axis.when):
            params[name] = _suggest(trial, name, axis)
    return params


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


def _suggest(trial: optuna.Trial, name: str, axis: Axis) -> Any:
    if len(axis.values) == 1:
        return axis.values[0]
    match distribution_of(axis):
        case IntDistribution(low=low, high=high, log=log):
            return trial.suggest_int(name, low, high, log=log)
        case FloatDistribution(low=least, high=most, log=log):
            return trial.suggest_float(name, least, most, log=log)
    return trial.suggest_categorical(name, axis.values)
