"""optuna.db: a run's searches, for Optuna's own tools."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

import optuna

from papertune.search.group import Group
from papertune.search.optuna_trials import quiet, study_of
from papertune.store.files import replacing


def write_studies(path: Path, groups: Sequence[Group]) -> None:
    """An SQLite file with a study per group, for optuna-dashboard."""
    with replacing(path) as partial, quiet():
        # SQLAlchemy would read characters such as ? in a path as part of a URL.
        opening = {"creator": lambda: sqlite3.connect(partial)}
        storage = optuna.storages.RDBStorage("sqlite://", engine_kwargs=opening)
        with storage.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA synchronous=OFF")
        for group in groups:
            study_of(
                group, [config for config in group.configs if not config.missing_seeds], storage
            )
        storage.remove_session()
        storage.engine.dispose()
