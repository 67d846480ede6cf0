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
from papertune.spec.spaces.params import Params
from papertune.spec.spaces.space import Space

_DIRECTIONS = {"min": StudyDirection.MINIMIZE, "max": StudyDirection.MAXIMIZE}
_STATES = {
    "completed": TrialState.COMPLETE,
    "stopped_early": TrialState.PRUNED,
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
