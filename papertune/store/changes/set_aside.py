"""set-aside/: the runs that `--rerun` replaced. A move that was cut short is undone."""

from contextlib import suppress
from itertools import count
from pathlib import Path

from papertune.spec.errors import InputError
from papertune.store.files import PARTIAL_SUFFIX, remove_folder, write_whole
from papertune.store.folder import Folder

_WRITTEN_BY_A_RUN = (
    *("trials.jsonl", "checkpoints", "running", "artifacts", "logs", "best", "tensorboard"),
    *("summary.json", "trials.csv", "optuna.db", "tables", "figures", "report.html"),
    *("appendix.tex", "transcripts", "observed.jsonl", "journals", "decisions.jsonl"),
    "sharing.json",
)


def next_place(folder: Folder) -> Path:
    places = (folder.set_aside / str(number) for number in count(1))
    return next(place for place in places if not place.exists())


def set_aside(folder: Folder, target: Path) -> None:
    """Make a run folder of its own from the old trials. Files that the user added stay."""
    _put_back(folder)
    folder.upgrade()
    moving = folder.set_aside / PARTIAL_SUFFIX
    moving.mkdir(parents=True)
    write_whole(moving / folder.manifest.name, folder.manifest.read_bytes(), durable=True)
    _move_run(folder.path, moving)
    moving.rename(target)


def was_cut_short(folder: Folder) -> bool:
    return (folder.set_aside / PARTIAL_SUFFIX).exists()


def undo_cut_rerun(folder: Folder) -> None:
    """For a reader. If the lock cannot be had, a job is moving the files now."""
    if was_cut_short(folder):
        with suppress(InputError), folder.locked():
            _put_back(folder)


def _put_back(folder: Folder) -> None:
    _move_run(folder.set_aside / PARTIAL_SUFFIX, folder.path)
    remove_folder(folder.set_aside / PARTIAL_SUFFIX)


def _move_run(source: Path, target: Path) -> None:
    for name in _WRITTEN_BY_A_RUN:
        if (source / name).exists():
            remove_folder(target / name)  # a report of the half that was left
            (source / name).rename(target / name)
