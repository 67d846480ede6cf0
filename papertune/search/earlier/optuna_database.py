"""An SQLite file or a journal that Optuna wrote."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import optuna
from optuna.storages import BaseStorage, JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend
from optuna.study import StudyDirection
from optuna.trial import TrialState

from papertune.search.earlier.source import Candidate, Source, best_first
from papertune.search.optuna_trials import quiet
from papertune.spec.errors import InputError
from papertune.spec.metrics import Metric


def read_sqlite(path: Path, metric: Metric) -> Source:
    """Optuna opens a copy, since it writes to what it opens and must upgrade an older schema."""
    with tempfile.TemporaryDirectory() as folder, quiet():
        copy = Path(folder, "copy.db")
        for suffix in ("", "-wal", "-journal"):
            if (part := Path(f"{path.resolve()}{suffix}")).exists():
                shutil.copyfile(part, f"{copy}{suffix}")
        try:
            _check_tables(copy)
            storage = RDBStorage(f"sqlite:///{copy}", skip_compatibility_check=True)
            try:
                if storage.get_current_version() != storage.get_head_version():
                    storage.upgrade()
                return _studies(storage, metric)
            finally:
                storage.remove_session()
                storage.engine.dispose()
        except InputError:
            raise
        except Exception as error:  # SQLite's, SQLAlchemy's, Alembic's or Optuna's
            raise _unreadable(error) from None


def read_journal(path: Path, metric: Metric) -> Source:
    with quiet():
        try:
            return _studies(JournalStorage(JournalFileBackend(str(path))), metric)
        except (ValueError, KeyError, AssertionError) as error:
            raise _unreadable(error) from None


def _check_tables(path: Path) -> None:
    with closing(sqlite3.connect(path)) as connection:
        names = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    if not {"studies", "trials", "trial_params"} <= names:
        raise InputError("it is an SQLite database, but has none of Optuna's tables")


def _unreadable(error: Exception) -> InputError:
    cause = str(error).partition("\n")[0] or type(error).__name__
    return InputError(f"Optuna {optuna.__version__} cannot read it: {cause}")


def _studies(storage: BaseStorage, metric: Metric) -> Source:
    """Each study is ranked in its own direction. Of several objectives, ours or else the first."""
    rankings, notes = [], []
    for name in optuna.get_all_study_names(storage):
        study = optuna.load_study(study_name=name, storage=storage)
        metrics = study.metric_names or []
        at = metrics.index(metric.name) if metric.name in metrics else 0
        if len(study.directions) > 1 and metric.name not in metrics:
            notes.append(f"the study {name} has several objectives, and is ranked by its first.")
        sign = -1 if study.directions[at] == StudyDirection.MAXIMIZE else 1
        scored = [
            (sign * trial.values[at], Candidate(f"trial {trial.number} of {name}", trial.params))
            for trial in study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        ]
        rankings.append(best_first(scored))
    return Source("Optuna database", rankings, notes)
