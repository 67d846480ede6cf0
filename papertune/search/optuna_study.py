"""Optuna's view of a group's search. Every study is rebuilt from the manifest and the records."""

import math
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
from papertune.spec.axes import Axis, Integer, Real, span_of
from papertune.spec.params import Params, Value, key_of, matches
from papertune.spec.space import Space
from papertune.store.files import replacing

_TRIES_BEFORE_RANDOM = 12
_STATES = {
    "completed": TrialState.COMPLETE,
    "stopped_early": TrialState.PRUNED,
    "diverged": TrialState.FAIL,
    "failed": TrialState.FAIL,
}


class Suggester:
    """TPE's suggestions for one group, none of them made twice."""

    def __init__(self, group: Group, start_with: Sequence[Params], random_start: int) -> None:
        self._group, self._space = group, group.space
        self._seen = {key_of(config.params) for config in group.configs}
        self._first = [params for params in start_with if key_of(params) not in self._seen]
        self._asked: dict[str, optuna.Trial] = {}
        # A continued study must not draw the random points of its start again.
        seed = len(group.configs)
        self._random = optuna.samplers.RandomSampler(seed)
        with _quiet():
            self._tpe = optuna.samplers.TPESampler(
                seed=seed, constant_liar=True, n_startup_trials=random_start
            )
            self._study = _study(group, [])
            for config in group.configs:
                if config.missing_seeds:
                    self._ask_for(config.params)
                else:
                    self._study.add_trial(_as_lesson(config, group))

    def suggest(self) -> Params:
        """A new configuration. The space must have one left."""
        with _quiet():
            if self._first:
                self._seen.add(key_of(params := self._first.pop(0)))
                return self._ask_for(params)
            tries = 0
            while True:
                self._study.sampler = self._tpe if tries < _TRIES_BEFORE_RANDOM else self._random
                trial = self._study.ask()
                params = self._draw(trial, rounded=tries < 2 * _TRIES_BEFORE_RANDOM)
                if (key := key_of(params)) not in self._seen:
                    self._seen.add(key)
                    self._asked[key] = trial
                    return params
                # TPE passes over failed trials, so a repeat gives its point no extra weight.
                self._study.tell(trial, state=TrialState.FAIL)
                tries += 1

    def tell(self, config: Configuration) -> None:
        """Take the result of a suggestion, all of whose seeds have run."""
        trial = self._asked.pop(key_of(config.params))
        with _quiet():
            lesson = _as_lesson(config, self._group)
            for epoch, value in lesson.intermediate_values.items():
                trial.report(value, epoch)
            self._study.tell(trial, lesson.value, lesson.state)

    def _ask_for(self, params: Params) -> Params:
        self._study.enqueue_trial({name: params[name] for name in _open(self._space, params)})
        self._asked[key_of(params)] = trial = self._study.ask()
        self._draw(trial, rounded=False)
        return params

    def _draw(self, trial: optuna.Trial, *, rounded: bool) -> Params:
        params: dict[str, Value] = {}
        for name, axis in self._space.axes.items():
            if matches(params, axis.when):
                params[name] = _suggest(trial, name, axis, rounded)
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


def importances(group: Group, scores: Sequence[tuple[Configuration, float]]) -> dict[str, float]:
    """Optuna's share of importance for each parameter; none if there are too few scores."""
    if len(scores) < 4:
        return {}
    with _quiet():
        study = _study(group, [])
        for config, score in scores:
            trial = _frozen(config, group)
            trial.state, trial.value = TrialState.COMPLETE, score
            study.add_trial(trial)
        # The default evaluator looks only at the best trials, and so overlooks what ruins one.
        forest = optuna.importance.MeanDecreaseImpurityImportanceEvaluator(seed=0)
        return dict(optuna.importance.get_param_importances(study, evaluator=forest))


def _study(group: Group, configs: Sequence[Configuration], storage: Any = None) -> optuna.Study:
    direction = StudyDirection.MINIMIZE if group.metric.goal == "min" else StudyDirection.MAXIMIZE
    study = optuna.create_study(study_name=group.name, direction=direction, storage=storage)
    study.set_metric_names([group.metric.name])
    study.add_trials(_frozen(config, group) for config in configs)
    return study


def _frozen(config: Configuration, group: Group) -> FrozenTrial:
    names, first = _open(group.space, config.params), config.finished[0]
    stat, curve = config.stat(group.metric.name), _curve(config, group)
    trial = optuna.trial.create_trial(
        state=_STATES[config.status],
        value=stat.mean if stat else None,
        params={name: config.params[name] for name in names},
        distributions={name: _distribution(group.space.axes[name]) for name in names},
        intermediate_values=curve,
        user_attrs={"trial_id": first.trial_id, "status": config.status},
    )
    trial.datetime_start = datetime.fromtimestamp(first.started)
    trial.datetime_complete = trial.datetime_start + timedelta(seconds=first.seconds)
    return trial


def _as_lesson(config: Configuration, group: Group) -> FrozenTrial:
    """The result as TPE should learn it.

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


def _distribution(axis: Axis) -> BaseDistribution:
    span = span_of(axis)
    if span and isinstance(axis, Integer):
        return IntDistribution(int(span[0]), int(span[1]), log=axis.log)
    if span and isinstance(axis, Real):
        return FloatDistribution(*span, log=axis.log)
    return CategoricalDistribution(axis.values)


def _suggest(trial: optuna.Trial, name: str, axis: Axis, rounded: bool) -> Any:
    if len(axis.values) == 1:
        return axis.values[0]
    match _distribution(axis):
        case IntDistribution(low=low, high=high, log=log):
            return trial.suggest_int(name, low, high, log=log)
        case FloatDistribution(low=least, high=most, log=log):
            value = trial.suggest_float(name, least, most, log=log)
            # Three digits, of the value or of the range, are what a paper would print.
            size = min(value, most - least) if log else most - least
            tidy = round(value, 2 - math.floor(math.log10(size)))
            return min(max(tidy, least), most) if rounded else value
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
