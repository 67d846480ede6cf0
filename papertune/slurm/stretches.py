"""What a submitted job remembers from one start to the next.

The supervisor names the file in a variable. It writes the file only while its command is not
running, and the command only while it is.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter

from papertune.store.files import write_whole
from papertune.store.folder import Folder

VARIABLE = "PAPERTUNE_SLURM_STRETCHES"


@dataclass
class Stretches:
    """The times that a job has run so far.

    Attributes:
        seconds: their sum.
        fruitless: how many of the latest were without progress. Preempted ones do not count.
        has_lost_ray: the last ended because Ray died, or did not start.
        reached: for each run folder that the job has begun, its most trials and most epochs yet.
    """

    seconds: float = 0
    fruitless: int = 0
    has_lost_ray: bool = False
    reached: dict[str, tuple[int, int]] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "Stretches":
        return TypeAdapter(cls).validate_json(path.read_bytes()) if path.exists() else cls()

    def write(self, path: Path) -> None:
        write_whole(path, TypeAdapter(Stretches).dump_json(self))

    def note_progress(self) -> bool:
        """Whether a run has got further than ever. Epochs that are trained again do not count."""
        before = dict(self.reached)
        for path, (trials, epochs) in before.items():
            now = _reached(Folder(Path(path)))
            self.reached[path] = (max(trials, now[0]), max(epochs, now[1]))
        return self.reached != before


def is_submitted() -> bool:
    """Whether this is the command of a job that `--slurm` has submitted."""
    return VARIABLE in os.environ


def seconds_left_of(budget: float) -> float:
    """Less what this job ran before it was last requeued. Outside a job, all of it."""
    return budget - _so_far().seconds


def has_begun(folder: Folder) -> bool:
    """Whether this job has worked in the folder, so that `--rerun` must not start it again."""
    return str(folder.path.resolve()) in _so_far().reached


def note_begun(folder: Folder) -> None:
    """Call it once the folder is ready for trials. Outside a job it does nothing."""
    if is_submitted():
        with _changed() as stretches:
            stretches.reached.setdefault(str(folder.path.resolve()), _reached(folder))


@contextmanager
def noting_lost_ray() -> Iterator[None]:
    """Ray gives its processes 15 s to start, which a busy file server may not allow them."""
    try:
        yield
    except ConnectionError:
        if is_submitted():
            with _changed() as stretches:
                stretches.has_lost_ray = True
        raise


@contextmanager
def _changed() -> Iterator[Stretches]:
    yield (stretches := _so_far())
    stretches.write(Path(os.environ[VARIABLE]))


def _so_far() -> Stretches:
    return Stretches.read(Path(os.environ[VARIABLE])) if is_submitted() else Stretches()


def _reached(folder: Folder) -> tuple[int, int]:
    if not folder.manifest.exists():
        return 0, 0
    records = folder.read().records
    latest = records | {record.trial_id: record for record in folder.all_progress()}
    return len(records), sum(record.epochs for record in latest.values())
