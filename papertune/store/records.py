"""trials.jsonl: the append-only record of trials that have ended."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter
from pydantic_core import to_json

from papertune.spec.reading import Counting, Point, Reading
from papertune.spec.seeds import Slot
from papertune.spec.spaces.params import StoredParams
from papertune.store.files import read_lines

Stage = Literal["search", "coarse", "fine", "finalist", "confirm", "evaluate"]
Status = Literal["completed", "stopped_early", "diverged", "failed"]

UNREADABLE = "unreadable"
"""The fault of a trial that has trained, but whose output has more than one reading."""

NO_METRIC = "no metric"
"""That of a program that has trained, but never gave the metric by the name that was asked for."""

TIMEOUT = "timeout"
"""That of a trial that `--trial-timeout` has ended."""

OUT_OF_MEMORY = "out of memory"
"""That of one that Ray has killed twice, for want of the machine's memory."""

REFUSED = "refused"
"""The fault of a trial that has shown a mistake in the job. As with UNREADABLE, the run stops."""


@dataclass(frozen=True, kw_only=True)
class GpuUse:
    """What a trial had of a GPU. Memory is given as a part of the card's.

    Attributes:
        share: 0.25 is a quarter of a card.
        reruns: how often it began again with a larger share.
        own: the most that torch held for it; 0 for a program.
        card_before: what was in use on the card, by anyone, when it began.
        card_peak: the most that was while it ran; None if that could not be read.
    """

    share: float
    reruns: int = 0
    own: float = 0
    card_before: float = 0
    card_peak: float | None = None


@dataclass(frozen=True, kw_only=True)
class Record:
    """One finished trial.

    Attributes:
        stage: the stage that first needed it; later ones reuse it.
        fold: None without `--folds`.
        metrics: the finite numbers that the objective gave.
        extras: what else it gave: texts, None, lists, dicts, and "nan" or "inf".
        curve: the metrics reported after each epoch, with the key "epoch". A program that
            evaluates within an epoch has fractions there.
        started: seconds since 1970.
        seconds: the objective's wall time.
        first_epoch_seconds: how much of that had passed at its first epoch, start-up included.
        last_epoch_seconds: and at its last.
        cpu_seconds: the CPU time meanwhile of the worker, and of the program that it ran.
        peak_megabytes: their greatest resident memory meanwhile (on Linux; elsewhere, the
            worker's is since it started).
        device: "cpu" or "cuda"; empty if that is not known.
        gpu: None if it had no share of one.
        node: the name of the machine that ran it.
        libraries: the version of each library that the worker has loaded beyond the engine's own.
        best_epoch: the epoch that `metrics` are from, if the objective returned none.
        other_epochs: the metrics that are not from `best_epoch`, such as a test score that a
            program printed at its end, each with the epoch after which it came.
        read_as: stands for the names and patterns that a program's output was read with.
        read_from: for each of a program's metrics, the line or the tag that it was read from.
        remarks: what whoever reads its scores must know, such as a metric that never appeared.
        counting: how a program's own epochs or steps became those of the curve.
        has_checkpoint: whether it left one; None if that is not known.
        checkpoint_epoch: the epoch after which the checkpoint was last written.
        error: why it diverged or failed.
        fault: the type and line of the exception, which trials that fail alike share.
    """

    trial_id: str
    stage: Stage
    status: Status
    seed: int
    fold: int | None = None
    params: StoredParams
    metrics: dict[str, float] = field(default_factory=dict)
    extras: dict[str, Any] = field(default_factory=dict)
    curve: list[dict[str, float]] = field(default_factory=list)
    started: float = 0
    seconds: float = 0
    first_epoch_seconds: float | None = field(default=None, compare=False)
    last_epoch_seconds: float | None = field(default=None, compare=False)
    cpu_seconds: float = 0
    peak_megabytes: int = 0
    device: str = ""
    gpu: GpuUse | None = field(default=None, compare=False)
    node: str = field(default="", compare=False)
    libraries: dict[str, str] = field(default_factory=dict, compare=False)
    best_epoch: int | float | None = None
    other_epochs: dict[str, int | float] = field(default_factory=dict)
    read_as: str = ""
    read_from: dict[str, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    counting: Counting | None = None
    has_checkpoint: bool | None = None
    checkpoint_epoch: int | float | None = None
    error: str = ""
    fault: str = ""

    @property
    def slot(self) -> Slot:
        return Slot(self.seed, self.fold)

    @property
    def epochs(self) -> int:
        """Those that it has trained in full."""
        return int(self.curve[-1]["epoch"]) if self.curve else 0

    @property
    def cause(self) -> str:
        """The last line of the error."""
        return self.error.strip().rpartition("\n")[2]


_RECORD = TypeAdapter(Record)


def with_reading(record: Record, reading: Reading) -> Record:
    """The record with the scores that a program's output gives."""
    finite = {name: value for name, value in reading.metrics.items() if math.isfinite(value)}
    return replace(
        record,
        metrics=finite,
        extras={name: str(value) for name, value in reading.metrics.items() if name not in finite},
        curve=[{n: v for n, v in point.items() if math.isfinite(v)} for point in reading.curve],
        best_epoch=reading.best_epoch,
        checkpoint_epoch=reading.checkpoint_epoch,
        other_epochs=reading.other_epochs,
        read_from=reading.read_from,
        remarks=reading.remarks,
        counting=reading.counting,
    )


def read_records(path: Path) -> dict[str, Record]:
    """The latest record of each trial, by id, in the order of their writing."""
    latest: dict[str, Record] = {}
    for record in _read(path):
        latest.pop(record.trial_id, None)
        latest[record.trial_id] = record
    return latest


def read_progress(path: Path) -> Record | None:
    """A running trial's record so far. Each line of its file holds the end of the curve."""
    parts = _read(path)
    curve: list[Point] = []
    for part in parts:
        extend_curve(curve, part.curve)
    return replace(parts[-1], curve=curve) if parts else None


def extend_curve(curve: list[Point], end: list[Point]) -> None:
    """Add the points of `end`, in place of those from its first epoch on."""
    while curve and end and curve[-1]["epoch"] >= end[0]["epoch"]:
        curve.pop()
    curve += end


def encode(record: Record) -> bytes:
    plain = _RECORD.dump_python(record, exclude=_absent(record))
    return to_json(plain, inf_nan_mode="constants") + b"\n"


def _absent(record: Record) -> set[str]:
    """The fields that most trials have no use for, where this one has none."""
    optional = (
        *("extras", "first_epoch_seconds", "last_epoch_seconds", "libraries", "best_epoch"),
        *("other_epochs", "read_as", "read_from", "remarks", "counting", "checkpoint_epoch"),
        *("gpu", "fault", "fold"),
    )
    return {name for name in optional if getattr(record, name) in (None, "", {}, [])}


def _read(path: Path) -> list[Record]:
    complaint = "not a trial's record ({}). Delete that line to have its trial run again"
    return read_lines(path, _RECORD, complaint)
