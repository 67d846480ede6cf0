"""The layout of a run folder, and its lock."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import ValidationError

from papertune.spec.errors import InputError
from papertune.spec.spaces.params import file_name
from papertune.store import migrations
from papertune.store.decisions import Decision, encode_decisions, read_decisions
from papertune.store.files import PARTIAL_SUFFIX, first_problem, write_whole
from papertune.store.manifest import FORMAT, Manifest, manifest_of, write_manifest
from papertune.store.records import Record, encode, read_progress

DESIGN = "experiment.json"
"""In place of a manifest, in the folder that holds an experiment's run folders."""

_LOCK = ".lock"
_PROBE = ".disk-probe-"


@dataclass(frozen=True)
class Contents:
    """What a run folder holds. `records` has the latest of each trial, by id."""

    manifest: Manifest
    records: dict[str, Record]
    decisions: Sequence[Decision]


@dataclass(frozen=True)
class Folder:
    """A run folder, which may not exist yet."""

    path: Path

    @property
    def manifest(self) -> Path:
        return self.path / "manifest.json"

    @property
    def records(self) -> Path:
        return self.path / "trials.jsonl"

    @property
    def decisions(self) -> Path:
        return self.path / "decisions.jsonl"

    @property
    def sharing(self) -> Path:
        return self.path / "sharing.json"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def tensorboard(self) -> Path:
        return self.path / "tensorboard"

    @property
    def set_aside(self) -> Path:
        return self.path / "set-aside"

    @property
    def slurm(self) -> Path:
        """A submitted job's own files, which are there before the run is."""
        return self.path / "slurm"

    def log(self, trial_id: str) -> Path:
        return self.path / "logs" / f"{file_name(trial_id)}.log"

    def transcript(self, trial_id: str) -> Path:
        return self.path / "transcripts" / f"{file_name(trial_id)}.jsonl"

    @contextmanager
    def disk_probe(self) -> Iterator[Path]:
        """A file with a new name, which only a machine that shares this folder can see."""
        for stale in self.path.glob(f"{_PROBE}*"):
            stale.unlink()
        with tempfile.NamedTemporaryFile(prefix=_PROBE, dir=self.path.resolve()) as file:
            yield Path(file.name)

    def best(self, group: str) -> Path:
        return self.path / "best" / file_name(group)

    def existing_manifest(self) -> Manifest | None:
        """The manifest of the run that is here, or None if a new run may start here."""
        if self.manifest.is_file():
            return self.read_manifest()
        if self.has_other_files():
            raise InputError(
                f"{self.path} is not empty and has no manifest.json, so it is not a run folder. "
                "Choose another with --out"
            )
        return None

    def has_other_files(self) -> bool:
        """Other than those that a command may leave before it has written anything."""
        nearest = next(place for place in (self.path, *self.path.parents) if place.exists())
        if not nearest.is_dir():
            raise InputError(f"{nearest} is a file; --out needs a folder")
        names = [entry.name for entry in self.path.iterdir()] if self.path.exists() else []
        own = (_LOCK, self.slurm.name)
        return any(name not in own and not name.endswith(PARTIAL_SUFFIX) for name in names)

    def read(self) -> Contents:
        """A folder of an earlier format is converted in memory. Nothing is written."""
        with self._manifest_content() as content:
            if content["format"] < FORMAT:
                return Contents(*migrations.upgraded(self.path, content))
            manifest = manifest_of(content)
        decisions = read_decisions(self.decisions)  # first: a running job writes them last
        return Contents(manifest, migrations.records_of(self.path, manifest), decisions)

    def read_manifest(self) -> Manifest:
        with self._manifest_content() as content:
            is_current = content["format"] == FORMAT
            return manifest_of(content) if is_current else migrations.upgraded_manifest(content)

    def typed_commands(self, records: Iterable[Record]) -> list[str]:
        """The commands as they are stored, whose secrets a trial's log may repeat."""
        return migrations.typed_commands(self.path, records)

    def upgrade(self) -> None:
        """Write a folder of an earlier format in today's. The folder's lock must be held.

        The manifest goes last. Until then the folder is read as before, whatever else it holds.
        """
        with self._manifest_content() as content:
            if content["format"] == FORMAT:
                return
        contents = self.read()
        write_whole(self.decisions, encode_decisions(contents.decisions), durable=True)
        write_manifest(self.manifest, contents.manifest)

    @contextmanager
    def _manifest_content(self) -> Iterator[dict[str, Any]]:
        """What goes wrong while it is in use is blamed on the file."""
        path = self.manifest
        try:
            content = json.loads(path.read_bytes())
            if content["format"] not in range(1, FORMAT + 1):
                raise InputError(
                    f"{path}: has format {content['format']!r}, and this papertune reads formats "
                    f"up to {FORMAT}. Upgrade papertune to open it"
                )
            yield content
        except ValidationError as error:
            raise InputError(f"{path}: is damaged: {first_problem(error)}") from None
        except (json.JSONDecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{path}: is damaged: {error}") from None
        except (KeyError, TypeError):
            raise InputError(f"{path}: is not a papertune manifest") from None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Create the folder and keep other jobs out. The lock ends with the process."""
        lock = FileLock(self.path / _LOCK, thread_local=False)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire(timeout=1)
        except Timeout:
            raise InputError(f"another job is running in {self.path}") from None
        except OSError as error:
            raise InputError(f"{self.path}: cannot be written: {error.strerror}") from None
        try:
            yield
        finally:
            lock.release()

    def is_in_use(self) -> bool:
        if not (self.path / _LOCK).exists():
            return False
        try:
            with FileLock(self.path / _LOCK, timeout=0):
                return False
        except OSError as error:
            return isinstance(error, Timeout)

    def write_attachments(self, trial_id: str, attachments: Mapping[str, Any]) -> None:
        write_whole(self._artifact(trial_id), json.dumps(attachments) + "\n", durable=True)

    def attachments(self, trial_id: str) -> dict[str, Any]:
        path = self._artifact(trial_id)
        try:
            return dict(json.loads(path.read_bytes())) if path.exists() else {}
        except ValueError as error:
            raise InputError(f"{path}: is damaged: {error}") from None

    def attachment(self, trial_id: str, name: str) -> Any:
        """What the trial attached under `name`, or None."""
        return self.attachments(trial_id).get(name)

    def write_progress(self, record: Record) -> None:
        write_whole(self._progress(record.trial_id), encode(record))

    def add_progress(self, record: Record) -> None:
        """The record's curve holds only its newest points."""
        path = self._progress(record.trial_id)
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            file.write(encode(record))

    def progress(self, trial_id: str) -> Record | None:
        """The record so far of a trial that is running or was interrupted."""
        try:
            return read_progress(self._progress(trial_id))
        except FileNotFoundError:  # it has just finished
            return None

    def all_progress(self) -> list[Record]:
        files = (self.path / "running").glob("*.json")
        return [record for path in files if (record := self.progress(path.stem))]

    def drop_progress(self, trial_id: str) -> None:
        self._progress(trial_id).unlink(missing_ok=True)

    def _progress(self, trial_id: str) -> Path:
        return self.path / "running" / f"{file_name(trial_id)}.json"

    def _artifact(self, trial_id: str) -> Path:
        return self.path / "artifacts" / f"{file_name(trial_id)}.json"
