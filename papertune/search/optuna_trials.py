"""A group and its configurations in Optuna's terms, for its samplers and for optuna.db."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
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
from papertune.spec.spaces.axes import Axis, Integer, Real, span_of
from papertune.spec.spaces.params import Params, Value, matches
from papertune.spec.spaces.space import Space

_DIRECTIONS = {"min": StudyDirection.MINIMIZE, "max": StudyDirection.MAXIMIZE}
_STATES = {
    "completed": TrialState.COMPLETE,
    "stopped_early": TrialState.PRUNED,
    "dropped": TrialState.PRUNED,
    "diverged": TrialState.FAIL,
    "failed": TrialState.FAIL,
}


def study_of(group: Group, configs: Sequence[Configuration], storage: Any = None) -> optuna.Study:
    metrics = group.objectives or [group.metric]
    directions = [_DIRECTIONS[metric.goal] for metric in metrics]
    study = optuna.create_study(study_name=group.name, directions=directions, storage=storage)
    study.set_metric_names([metric.name for metric in metrics])
    study.add_trials(frozen_trial(config, group) for config in configs)
    return study


def frozen_trial(config: Configuration, group: Group) -> FrozenTrial:
    names, first = open_names(group.space, config.params), config.finished[0]
    stats = [config.stat(metric.name) for metric in group.objectives or [group.metric]]
    values = [stat.mean for stat in stats if stat] if all(stats) else None
    lacks_a_metric = config.status == "completed" and not values
    trial = optuna.trial.create_trial(
        state=TrialState.FAIL if lacks_a_metric else _STATES[config.status],
        values=values,
        params={name: config.params[name] for name in names},
        distributions={name: distribution_of(group.space.axes[name]) for name in names},
        intermediate_values={} if group.objectives else _curve(config, group),
        user_attrs={"trial_id": first.trial_id, "status": config.status},
    )
    trial.datetime_start = datetime.fromtimestamp(first.started)
    trial.datetime_complete = trial.datetime_start + timedelta(seconds=first.seconds)
    return trial


def lesson_of(config: Configuration, group: Group) -> FrozenTrial:
    """For a sampler. A dropped one has the estimate of its mean, since its folds may be easy."""
    trial = frozen_trial(config, group)
    if config.dropped and config.dropped.estimate is not None:
        trial.state, trial.values = TrialState.COMPLETE, [config.dropped.estimate]
    return trial


def tell_result(study: optuna.Study, trial: optuna.Trial, result: FrozenTrial) -> None:
    for epoch, value in result.intermediate_values.items():
        trial.report(value, epoch)
    study.tell(trial, result.values, result.state)


def ask_for(study: optuna.Study, params: Params, space: Space) -> optuna.Trial:
    """A running trial with just these parameters."""
    names = open_names(space, params)
    study.enqueue_trial({name: params[name] for name in names})
    trial = study.ask()
    for name in names:
        _suggest(trial, name, space.axes[name])
    return trial


def draw(trial: optuna.Trial, space: Space) -> Params:
    params: dict[str, Value] = {}
    for name, axis in space.axes.items():
        if matches(params, axis.when):
            params[name] = _suggest(trial, name, axis)
    return params


def _suggest(trial: optuna.Trial, name: str, axis: Axis) -> Any:
    if len(axis.values) == 1:
        return axis.values[0]
    match distribution_of(axis):
        case IntDistribution(low=low, high=high, log=log):
            return trial.suggest_int(name, low, high, log=log)
        case FloatDistribution(low=least, high=most, log=log):
            return trial.suggest_float(name, least, most, log=log)
    return trial.suggest_categorical(name, axis.values)


def _curve(config: Configuration, group: Group) -> dict[int, float]:
    """Optuna's steps are whole, so of the scores within an epoch it gets the last."""
    curve = config.finished[0].curve
    return {math.ceil(point["epoch"]): point[group.metric.name] for point in curve}


def open_names(space: Space, params: Params) -> list[str]:
    """Those of the parameters that Optuna chooses."""
    return [name for name in params if len(space.axes[name].values) > 1]


def distribution_of(axis: Axis) -> BaseDistribution:
    span = span_of(axis)
    if span and isinstance(axis, Integer):
        return IntDistribution(int(span[0]), int(span[1]), log=axis.log)
    if span and isinstance(axis, Real):
        return FloatDistribution(*span, log=axis.log)
    return CategoricalDistribution(axis.values)


@contextmanager
def quiet() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)
