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
    lesson_of,
    quiet,
    study_of,
)
from papertune.search.samplers.choice import TPE_RANDOM_START, gp_results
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
        self._group, self._space, self._start_with = group, group.space, start_with
        self._seed = manifest.search_seed * _SEED_STRIDE % 2**32
        self._gp_results = gp_results(manifest) if _distributions(group.space) else 0
        self._random_draws = distinct_draws(self._space, self._seed, set())
        self._tpe_start = _random_start(self._space, self._seed)
        self._asked: dict[str, optuna.Trial] = {}
        self._told: dict[str, int] = {}
        with quiet():
            self._study = study_of(group, [])
            for number, config in enumerate(group.configs):
                if config.missing:
                    self._ask_for(config.params)
                else:
                    self._study.add_trial(_as_lesson(config, group))
                    self._told[key_of(config.params)] = number
        if len(self._told) < self._gp_results:
            from papertune.search.samplers.gp.sampler import GaussianProcessSampler

            self._study.sampler = GaussianProcessSampler(
                self._space, _distributions(self._space), self._first_new, manifest
            )

    def suggest(self) -> Proposed:
        """A new configuration. The space must have one left."""
        results = len(self._told)
        sampler, reason = "tpe", f"chosen on {results} results"
        with quiet():
            if given := next(filter(self._is_new, self._start_with), None):
                params, sampler, reason = self._ask_for(given), "given", "given to start with"
            elif results < self._gp_results:
                trial, sampler = self._study.ask(), "gp"
                params = draw(trial, self._space)
                self._asked[key_of(params)] = trial
            elif results < TPE_RANDOM_START:
                params = self._ask_for(self._first_new(self._tpe_start))
            else:
                params = self._ask_for(self._from_tpe())
        return Proposed(group=self._group.params, params=params, sampler=sampler, reason=reason)

    def tell(self, config: Configuration) -> None:
        """Take the result of a suggestion, all of whose trials have run."""
        key, lesson = key_of(config.params), _as_lesson(config, self._group)
        if trial := self._asked.pop(key, None):
            self._told[key] = trial.number
            with quiet():
                self._study.tell(trial, lesson.values, lesson.state)
        # Optuna has no call that changes a result, as a resumed trial does, or takes a whole curve.
        held = self._study.get_trials(deepcopy=False)[self._told[key]]
        held.state, held.values = lesson.state, lesson.values
        held.intermediate_values = lesson.intermediate_values

    def _from_tpe(self) -> Params:
        """The first of TPE's proposals that is legal and new; or else one near its last.

        TPE knows no constraint, and may repeat itself.
        """
        generator = np.random.default_rng([self._seed, len(self._told) + len(self._asked)])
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
        key = key_of(params)
        return key not in self._told and key not in self._asked and self._space.allows(params)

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
    trial = lesson_of(config, group)
    if trial.state == TrialState.FAIL:
        trial.state, trial.intermediate_values = TrialState.PRUNED, {}
    return trial


def _distributions(space: Space) -> dict[str, BaseDistribution]:
    return {
        name: distribution_of(axis) for name, axis in space.axes.items() if len(axis.values) > 1
    }
