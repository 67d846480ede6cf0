"""The suggestions of the job's own Optuna sampler."""

import io
import pickle
import threading
from collections.abc import Sequence
from typing import Any

import cloudpickle
import optuna
from optuna.trial import TrialState

from papertune.search.configuration import Configuration
from papertune.search.group import Group
from papertune.search.optuna_trials import (
    ask_for,
    draw,
    lesson_of,
    quiet,
    study_of,
    tell_result,
)
from papertune.spec.spaces.draws import distinct_draws
from papertune.spec.spaces.params import Params, key_of
from papertune.spec.spaces.space import tidy_params
from papertune.store.decisions import Proposed

_MOST_ASKS = 100
"""After so many repeated or illegal answers in a row, a random configuration is taken."""


class OwnSuggester:
    """A sampler keeps state of its own. So a copy of it is taken through the search so far.

    If it is seeded and had one worker, it gives the same answers, and goes on where it was.
    """

    def __init__(self, group: Group, start_with: Sequence[Params], sampler: Any) -> None:
        self._group, self._start_with, self._name = group, start_with, type(sampler).__name__
        self._trials: dict[str, optuna.Trial] = {}
        self._results: dict[str, Configuration] = {}
        with quiet():
            self._study = study_of(group, [])
        self._study.sampler = _copy_of(sampler)
        vars(self._study)["stop"] = lambda: None  # exhaustive samplers call it at their end
        for config in group.configs:
            with quiet():
                params, trial, _ = self._ask()
                if key_of(params) != key_of(config.params):
                    self._study.tell(trial, state=TrialState.FAIL)
                    trial = ask_for(self._study, config.params, group.space)
            self._trials[key_of(config.params)] = trial
            if not config.missing:
                self.tell(config)

    def suggest(self) -> Proposed:
        with quiet():
            params, trial, reason = self._ask()
        self._trials[key_of(params)] = trial
        return Proposed(group=self._group.params, params=params, sampler=self._name, reason=reason)

    def tell(self, config: Configuration) -> None:
        key = key_of(config.params)
        result = lesson_of(config, self._group)
        with quiet():
            if key in self._results:  # it was resumed, and Optuna cannot change a result
                result.system_attrs = self._study.trials[self._trials[key].number].system_attrs
                self._study.add_trial(result)
            else:
                tell_result(self._study, self._trials[key], result)
        self._results[key] = config

    def _ask(self) -> tuple[Params, optuna.Trial, str]:
        """A new configuration, Optuna's trial for it, and where it came from."""
        space = self._group.space
        if given := next((p for p in self._start_with if key_of(p) not in self._trials), None):
            return given, ask_for(self._study, given, space), "one of the job's start_with"
        for _ in range(_MOST_ASKS):
            trial = self._study.ask()
            params = tidy_params(space, draw(trial, space))
            if key_of(params) not in self._trials and space.allows(params):
                return params, trial, "the sampler's choice"
            if known := self._results.get(key_of(params)):
                tell_result(self._study, trial, lesson_of(known, self._group))
            else:
                self._study.tell(trial, state=TrialState.PRUNED)
        drawn = next(distinct_draws(space, 0, set(self._trials)))
        return drawn, ask_for(self._study, drawn, space), "at random: the sampler had none new"


class _Copier(cloudpickle.Pickler):
    """Some samplers hold a lock, which `deepcopy` refuses."""

    def reducer_override(self, value: Any) -> Any:
        is_lock = isinstance(value, type(threading.Lock()))
        return (threading.Lock, ()) if is_lock else super().reducer_override(value)


def _copy_of(sampler: Any) -> Any:
    _Copier(content := io.BytesIO()).dump(sampler)
    return pickle.loads(content.getvalue())
