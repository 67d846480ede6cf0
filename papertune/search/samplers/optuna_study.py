"""Optuna's view of a group's search. Every study is rebuilt from the manifest and the records."""

import math
import sqlite3
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from papertune.search.configuration import Configuration
from papertune.search.group import Group
from papertune.search.samplers.choice import TPE_RANDOM_START, first_spread, gp_results
from papertune.search.samplers.gp.cube import Cube
from papertune.spec.spaces.axes import Axis, Integer, Real, span_of
from papertune.spec.spaces.draws import distinct_draws, printable_draw
from papertune.spec.spaces.params import Params, Value, key_of, matches
from papertune.spec.spaces.space import Space
from papertune.store.files import replacing
from papertune.store.manifest import Manifest

_TPE_PROPOSALS = 6
_START_DRAWS = 100
_SEED_STRIDE = 100_003  # more than a run has trials
_DIRECTIONS = {"min": StudyDirection.MINIMIZE, "max": StudyDirection.MAXIMIZE}
_STATES = {
    "completed": TrialState.COMPLETE,
    "stopped_early": TrialState.PRUNED,
    "diverged": TrialState.FAIL,
    "failed": TrialState.FAIL,
}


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
        with _quiet():
            self._study = _study(group, [])
            for config in group.configs:
                if config.missing_seeds:
                    self._ask_for(config.params)
                else:
                    self._study.add_trial(_as_lesson(config, group))
            if self._results < self._gp_results:
                self._study.sampler = self._gaussian_process(manifest)

    def suggest(self) -> Params:
        """A new configuration. The space must have one left."""
        with _quiet():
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
        with _quiet():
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
        names = _open(self._space, params)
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


def write_studies(path: Path, groups: Sequence[Group]) -> None:
    """An SQLite file with a study per group, for optuna-dashboard."""
    with replacing(path) as partial, _quiet():
        # SQLAlchemy would read characters such as ? in a path as part of a URL.
        opening = {"creator": lambda: sqlite3.connect(partial)}
        storage = optuna.storages.RDBStorage("sqlite://", engine_kwargs=opening)
        with storage.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA synchronous=OFF")
        for group in groups:
            _study(group, [config for config in group.configs if not config.missing_seeds], storage)
        storage.remove_session()
        storage.engine.dispose()


def _study(group: Group, configs: Sequence[Configuration], storage: Any = None) -> optuna.Study:
    metrics = group.objectives or [group.metric]
    directions = [_DIRECTIONS[metric.goal] for metric in metrics]
    study = optuna.create_study(study_name=group.name, directions=directions, storage=storage)
    study.set_metric_names([metric.name for metric in metrics])
    study.add_trials(_frozen(config, group) for config in configs)
    return study


def _frozen(config: Configuration, group: Group) -> FrozenTrial:
    names, first = _open(group.space, config.params), config.finished[0]
    stats = [config.stat(metric.name) for metric in group.objectives or [group.metric]]
    values = [stat.mean for stat in stats if stat] if all(stats) else None
    lacks_a_metric = config.status == "completed" and not values
    trial = optuna.trial.create_trial(
        state=TrialState.FAIL if lacks_a_metric else _STATES[config.status],
        values=values,
        params={name: config.params[name] for name in names},
        distributions={name: _distribution(group.space.axes[name]) for name in names},
        intermediate_values={} if group.objectives else _curve(config, group),
        user_attrs={"trial_id": first.trial_id, "status": config.status},
    )
    trial.datetime_start = datetime.fromtimestamp(first.started)
    trial.datetime_complete = trial.datetime_start + timedelta(seconds=first.seconds)
    return trial


def _as_lesson(config: Configuration, group: Group) -> FrozenTrial:
    """The result as a sampler should learn it.

    TPE passes over failed trials, so a region where trials diverge or fail would look unexplored
    and draw it in. It ranks a pruned trial without a curve below all others.
    """
    trial = _frozen(config, group)
    if trial.state == TrialState.FAIL:
        trial.state, trial.intermediate_values = TrialState.PRUNED, {}
    return trial


def _curve(config: Configuration, group: Group) -> dict[int, float]:
    """Optuna's steps are whole, so of the scores within an epoch it gets the last."""
    curve = config.finished[0].curve
    return {math.ceil(point["epoch"]): point[group.metric.name] for point in curve}


def _open(space: Space, params: Params) -> list[str]:
    """Those of the parameters that Optuna chooses."""
    return [name for name in params if len(space.axes[name].values) > 1]


def _distributions(space: Space) -> dict[str, BaseDistribution]:
    return {name: _distribution(axis) for name, axis in space.axes.items() if len(axis.values) > 1}


def _distribution(axis: Axis) -> BaseDistribution:
    span = span_of(axis)
    if span and isinstance(axis, Integer):
        return IntDistribution(int(span[0]), int(span[1]), log=axis.log)
    if span and isinstance(axis, Real):
        return FloatDistribution(*span, log=axis.log)
    return CategoricalDistribution(axis.values)


def _suggest(trial: optuna.Trial, name: str, axis: Axis) -> Any:
    if len(axis.values) == 1:
        return axis.values[0]
    match _distribution(axis):
        case IntDistribution(low=low, high=high, log=log):
            return trial.suggest_int(name, low, high, log=log)
        case FloatDistribution(low=least, high=most, log=log):
            return trial.suggest_float(name, least, most, log=log)
    return trial.suggest_categorical(name, axis.values)


@contextmanager
def _quiet() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)
