"""Optuna's view of a group's search. Every study is rebuilt from the manifest and the records."""

import sqlite3
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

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
from papertune.search.samplers import TPE_RANDOM_START, first_spread, gp_results
from papertune.spec.axes import Axis, Integer, Real, span_of
from papertune.spec.draws import distinct_draws, printable_draw
from papertune.spec.params import Params, Value, key_of, matches
from papertune.spec.space import Space
from papertune.store.files import replacing
from papertune.store.manifest import Manifest

_TRIES_BEFORE_RANDOM = 12
_SEED_STRIDE = 100_003  # more than a run has trials
_DIRECTIONS = {"min": StudyDirection.MINIMIZE, "max": StudyDirection.MAXIMIZE}
_STATES = {
    "completed": TrialState.COMPLETE,
    "stopped_early": TrialState.PRUNED,
    "diverged": TrialState.FAIL,
    "failed": TrialState.FAIL,
}


class Suggester:
    """Optuna's suggestions for one group, none of them made twice."""

    def __init__(self, group: Group, start_with: Sequence[Params], manifest: Manifest) -> None:
        self._group, self._space = group, group.space
        self._seen = {key_of(config.params) for config in group.configs}
        self._first = [params for params in start_with if key_of(params) not in self._seen]
        self._asked: dict[str, optuna.Trial] = {}
        self._results = sum(not config.missing_seeds for config in group.configs)
        # A continued study must not draw the random points of its start again.
        seed = (manifest.search_seed * _SEED_STRIDE + len(group.configs)) % 2**32
        self._random_draws = distinct_draws(group.space, seed, self._seen)
        self._gp_results = gp_results(manifest) if _distributions(group.space) else 0
        with _quiet():
            self._study = _study(group, [])
            self._tpe = optuna.samplers.TPESampler(
                seed=seed, constant_liar=True, n_startup_trials=TPE_RANDOM_START
            )
            self._gp = self._gaussian_process(manifest) if self._uses_gp else None
            for config in group.configs:
                if config.missing_seeds:
                    self._ask_for(config.params)
                else:
                    self._study.add_trial(_as_lesson(config, group))

    @property
    def _uses_gp(self) -> bool:
        return self._results < self._gp_results

    def suggest(self) -> Params:
        """A new configuration. The space must have one left."""
        self._study.sampler = self._gp if self._gp and self._uses_gp else self._tpe
        with _quiet():
            if self._first:
                self._seen.add(key_of(params := self._first.pop(0)))
                return self._ask_for(params)
            for _ in range(_TRIES_BEFORE_RANDOM):
                trial = self._study.ask()
                params = self._draw(trial)
                if self._is_new(params):
                    self._seen.add(key := key_of(params))
                    self._asked[key] = trial
                    return params
                # TPE passes over a failed trial, and keeps away from a pruned one. But pruned
                # ones would also count towards its random start.
                is_lesson = not self._space.allows(params) and self._results >= TPE_RANDOM_START
                self._study.tell(trial, state=TrialState.PRUNED if is_lesson else TrialState.FAIL)
            return self._ask_for(next(self._random_draws))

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
        from papertune.search.gp.sampler import GaussianProcessSampler

        return GaussianProcessSampler(
            self._space,
            _distributions(self._space),
            self._first_new,
            manifest.schedule,
            first_spread(manifest.trials),
            manifest.search_seed,
        )

    def _is_new(self, params: Params) -> bool:
        return key_of(params) not in self._seen and self._space.allows(params)

    def _first_new(self, candidates: Iterator[Params]) -> Params:
        for params in filter(self._is_new, candidates):
            return params
        drawn = next(self._random_draws)
        self._seen.remove(key_of(drawn))  # `suggest` has yet to accept it
        return drawn

    def _ask_for(self, params: Params) -> Params:
        names = _open(self._space, params)
        self._study.enqueue_trial({name: params[name] for name in names})
        self._asked[key_of(params)] = trial = self._study.ask()
        for name in names:
            _suggest(trial, name, self._space.axes[name])
        return params

    def _draw(self, trial: optuna.Trial) -> Params:
        params: dict[str, Value] = {}
        for name, axis in self._space.axes.items():
            if not matches(params, axis.when):
                continue
            params[name] = value = _suggest(trial, name, axis)
            if not self._uses_gp and isinstance(axis, Real) and (span := span_of(axis)):
                params[name] = printable_draw(
                    value, *span, log=axis.log
                )  # the other rounds its own
        return params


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
    return {int(point["epoch"]): point[group.metric.name] for point in config.finished[0].curve}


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
