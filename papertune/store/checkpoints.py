"""checkpoints/: a folder for each trial. Nothing else decides which are kept, or deletes one.

A trial's checkpoint stays while the trial is unfinished, so that it can go on after a crash or a
pause, and while its model may be the one that is saved for its group.
"""

import io
import os
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path

from papertune.spec.seeds import instance_of
from papertune.spec.spaces.params import file_name
from papertune.store.files import PARTIAL_SUFFIX, remove_folder
from papertune.store.folder import Folder
from papertune.store.records import NO_METRIC, UNREADABLE, Record

_IN_ARCHIVE = "checkpoint"


def has_trained(record: Record) -> bool:
    """To its end. One whose metric could not be read is completed later, from its transcript."""
    return record.status == "completed" or record.fault in (UNREADABLE, NO_METRIC)


def could_be_saved(record: Record) -> bool:
    """A saved model is always that of a first seed and fold, never the best on test data."""
    return has_trained(record) and instance_of(record.seed) == 0 and not record.fold


class Checkpoints:
    """The checkpoints of one run folder."""

    def __init__(self, folder: Folder) -> None:
        self._root = folder.checkpoints.resolve()
        self._held: dict[str, Record] = {}

    def path(self, trial_id: str) -> Path:
        return self._root / file_name(trial_id)

    def exists(self, trial_id: str) -> bool:
        return self.path(trial_id).exists()

    def review(self, finished: Iterable[Record], is_needed: Callable[[Record], bool]) -> None:
        """Take in finished trials, and delete the checkpoints that are not needed any more.

        A failed trial keeps its checkpoint, since it will run again.
        """
        for record in finished:
            if record.status != "failed" and self.exists(record.trial_id):
                self._held[record.trial_id] = record
        for record in list(self._held.values()):
            if not is_needed(record):
                del self._held[record.trial_id]
                remove_folder(self.path(record.trial_id))

    def drop_unfinished(self, records: Iterable[Record]) -> None:
        """After a change of code, no trial may go on from what the old code left."""
        finished = {self.path(r.trial_id) for r in records if r.status == "completed"}
        for path in set(self._root.glob("*")) - finished:
            remove_folder(path)

    def spare_path(self, trial_id: str) -> Path:
        """An empty place to train a finished trial again, where half a model misleads nobody."""
        spare = self._root / f".{file_name(trial_id)}-again{PARTIAL_SUFFIX}"
        remove_folder(spare)
        return spare

    def adopt(self, spare: Path, trial_id: str) -> None:
        if spare.exists():
            spare.rename(self.path(trial_id))


def zip_checkpoint(checkpoint: Path) -> bytes:
    """For a worker that cannot reach the run folder. It may be a folder, or a file."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", strict_timestamps=False) as archive:
        archive.write(checkpoint, _IN_ARCHIVE)
        for folder, folders, files in os.walk(checkpoint, followlinks=True):
            for path in filter(Path.exists, (Path(folder, name) for name in (*folders, *files))):
                archive.write(path, _IN_ARCHIVE / path.relative_to(checkpoint))
    return content.getvalue()


def unzip_checkpoint(zipped: bytes, checkpoint: Path) -> None:
    partial = checkpoint.with_name(f".{checkpoint.name}{PARTIAL_SUFFIX}")
    remove_folder(partial)
    with zipfile.ZipFile(io.BytesIO(zipped)) as archive:
        archive.extractall(partial)
    remove_folder(checkpoint)
    (partial / _IN_ARCHIVE).rename(checkpoint)
    partial.rmdir()
