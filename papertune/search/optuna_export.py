"""optuna.db: a run's searches, for Optuna's own tools.

Optuna makes the tables and the studies. The trials' rows are inserted in bulk, since `add_trial`
makes a query for each parameter and each epoch, and takes a minute over a large run.
"""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import optuna
from optuna.distributions import distribution_to_json
from optuna.storages._rdb.models import TrialModel
from optuna.trial import FrozenTrial

from papertune.search.group import Group
from papertune.search.optuna_trials import frozen_trial, quiet, study_of
from papertune.store.files import replacing

_PARAMS = """INSERT INTO trial_params (trial_id, param_name, param_value, distribution_json)
    VALUES (?, ?, ?, ?)"""
_VALUES = """INSERT INTO trial_values (trial_id, objective, value, value_type)
    VALUES (?, ?, ?, 'FINITE')"""
_CURVES = """INSERT INTO trial_intermediate_values
    (trial_id, step, intermediate_value, intermediate_value_type) VALUES (?, ?, ?, 'FINITE')"""
_ATTRIBUTES = "INSERT INTO trial_user_attributes (trial_id, key, value_json) VALUES (?, ?, ?)"


def write_studies(path: Path, groups: Sequence[Group]) -> None:
    """An SQLite file with a study per group."""
    with replacing(path) as partial, closing(sqlite3.connect(partial)) as database, quiet():
        database.execute("PRAGMA synchronous=OFF")
        # SQLAlchemy would read characters such as ? in a path as part of a URL.
        storage = optuna.storages.RDBStorage("sqlite://", {"creator": lambda: database})
        trials: list[FrozenTrial] = []
        for group in groups:
            study_of(group, [], storage)
            own = [frozen_trial(c, group) for c in group.configs if not c.missing]
            _add_trials(storage, group.name, own, first_id=len(trials))
            trials += own
        _add_contents(database, trials)
        storage.remove_session()
        storage.engine.dispose()


def _add_trials(
    storage: optuna.storages.RDBStorage, study: str, trials: Sequence[FrozenTrial], first_id: int
) -> None:
    """Through Optuna's own model, since its versions store times in different zones."""
    study_id = storage.get_study_id_from_name(study)
    storage.scoped_session.bulk_save_objects(
        TrialModel(
            trial_id=first_id + number,
            number=number,
            study_id=study_id,
            state=trial.state,
            datetime_start=trial.datetime_start,
            datetime_complete=trial.datetime_complete,
        )
        for number, trial in enumerate(trials)
    )
    storage.scoped_session.commit()


def _add_contents(database: sqlite3.Connection, trials: Sequence[FrozenTrial]) -> None:
    """Each trial's id is its place. Records hold only finite scores."""
    params, values, curves, attributes = [], [], [], []
    for at, trial in enumerate(trials):
        for name, distribution in trial.distributions.items():
            value = distribution.to_internal_repr(trial.params[name])
            params.append((at, name, value, distribution_to_json(distribution)))
        values += [(at, *pair) for pair in enumerate(trial.values or ())]
        curves += [(at, *pair) for pair in trial.intermediate_values.items()]
        attributes += [(at, key, json.dumps(value)) for key, value in trial.user_attrs.items()]
    with database:
        database.executemany(_PARAMS, params)
        database.executemany(_VALUES, values)
        database.executemany(_CURVES, curves)
        database.executemany(_ATTRIBUTES, attributes)
