"""Telling what kind of source a path is, by what it holds and never by its name."""

from pathlib import Path

from papertune.search.earlier.csv_file import read_csv_file
from papertune.search.earlier.run_folder import read_run_folder
from papertune.search.earlier.source import Source
from papertune.search.earlier.tune_experiment import read_tune_experiment, trial_folders
from papertune.spec.errors import InputError
from papertune.spec.metrics import Metric
from papertune.spec.spaces.space import Space
from papertune.store.folder import Folder

_SQLITE, _JOURNAL = b"SQLite format 3\0", b'{"op_code"'
_PICKLES = tuple(bytes([0x80, protocol]) for protocol in range(2, 6))
_ARCHIVES = (b"PK\3\4", b"\xd0\xcf\x11\xe0")


def read_source(path: Path, space: Space, metric: Metric) -> Source:
    """This job's `metric` ranks a source that states no goal."""
    try:
        return (_folder if path.is_dir() else _file)(path, space, metric)
    except OSError as error:
        inside = f"{error.filename}: " if error.filename not in (None, str(path)) else ""
        raise InputError(f"{inside}{error.strerror}") from None


def _folder(path: Path, space: Space, metric: Metric) -> Source:
    if Folder(path).manifest.is_file():
        return read_run_folder(path)
    if trial_folders(path):
        return read_tune_experiment(path, space.axes, metric)
    inside = (p for p in sorted(path.iterdir()) if Folder(p).manifest.is_file() or trial_folders(p))
    hint = f" Did you mean {meant}?" if (meant := next(inside, None)) else ""
    raise InputError(
        "it is neither a run folder, with a manifest.json, nor a Tune experiment, whose trials "
        f"each have a params.json and a result.json.{hint}"
    )


def _file(path: Path, space: Space, metric: Metric) -> Source:
    if path.exists() and not path.is_file():
        raise InputError("it is a pipe or a device. Save it as a file")
    with path.open("rb") as file:
        beginning = file.read(len(_SQLITE))
    if beginning.startswith((_SQLITE, _JOURNAL)):
        from papertune.search.earlier.optuna_database import read_journal, read_sqlite

        return (read_sqlite if beginning == _SQLITE else read_journal)(path, metric)
    if beginning.startswith(_PICKLES):
        raise InputError(
            "it is a pickle, and loading one can run any code. Give a Tune experiment's folder, or "
            "save a study with study.trials_dataframe().to_csv(...)"
        )
    if beginning.startswith(_ARCHIVES):
        raise InputError("it is a workbook or an archive. Save the table as CSV")
    return read_csv_file(path, space, metric)
