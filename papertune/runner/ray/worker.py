"""One trial inside a Ray worker, and the form in which its results travel to the driver."""

import base64
import ctypes
import gc
import io
import pickle
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
from ray import tune

from papertune.runner.devices import device_for
from papertune.runner.execute import Outcome, execute
from papertune.search.queue import Task
from papertune.spec.metrics import Metric, selecting_metric
from papertune.spec.seeds import FIRST_FRESH_SEED
from papertune.spec.trial import Objective

_SECONDS_WORTH_A_COLLECTION = 1


@dataclass(frozen=True)
class Work:
    """What all trials share.

    Attributes:
        payload: the objective and the data, in the object store. They are fetched only once the
            import path is right.
        hidden_paths: what Ray puts on a worker's import path, where it would shadow other code.
        added_paths: what only the driver has on its own.
        beacon: a file in the run folder. A worker that cannot see it does not share that disk.
    """

    payload: "ray.ObjectRef[tuple[Objective, Any]]"
    metrics: Sequence[Metric]
    epochs: int | None
    gpus: float
    hidden_paths: Sequence[str]
    added_paths: Sequence[str]
    checkpoints: Path
    beacon: Path


def run_trial(config: dict[str, Any], *, work: Work) -> None:
    task: Task = unpack(config["task"])
    paths = dict.fromkeys([*sys.path, *work.added_paths])
    sys.path[:] = [path for path in paths if path not in work.hidden_paths]
    objective, data = _fetched(work)
    shares_disk = work.beacon.exists()
    with (
        _releasing_memory(),
        device_for(work.gpus) as device,
        _checkpoints(work, shares_disk) as checkpoints,
    ):
        outcome = execute(
            objective,
            task,
            selecting_metric(work.metrics, task.params),
            data=data,
            checkpoint_dir=checkpoints / task.id,
            on_epoch=lambda record: tune.report({"progress": pack(record)}),
            epochs=work.epochs,
            device=device,
        )
        archive = b"" if shares_disk else _archived(checkpoints / task.id, outcome)
    tune.report({"outcome": pack(outcome), "checkpoint": [archive], "done": True})


def pack(value: Any) -> str:
    """Tune flattens, copies and inspects what passes through it, unless that is a string."""
    return base64.b64encode(pickle.dumps(value)).decode()


def unpack(text: str) -> Any:
    return pickle.loads(base64.b64decode(text))


def _fetched(work: Work) -> tuple[Objective, Any]:
    """If the node lacks a library, say, then that is what the trial fails with."""
    try:
        return ray.get(work.payload)
    except ray.exceptions.RaySystemError as error:
        cause = str(error).strip().rpartition("\n")[2]

    def failing(_: object) -> None:
        raise RuntimeError(f"a worker cannot load the objective or the data: {cause}")

    return failing, None


@contextmanager
def _releasing_memory() -> Iterator[None]:
    """glibc keeps what a trial has freed, which over many trials comes to gigabytes a worker."""
    start = time.monotonic()
    try:
        yield
    finally:
        if time.monotonic() - start > _SECONDS_WORTH_A_COLLECTION:
            gc.collect()
            with suppress(AttributeError):
                ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def _checkpoints(work: Work, shares_disk: bool) -> Iterator[Path]:
    if shares_disk:
        yield work.checkpoints
        return
    with tempfile.TemporaryDirectory(prefix="papertune-") as folder:
        yield Path(folder)


def _archived(folder: Path, outcome: Outcome) -> bytes:
    """The checkpoint of a trial whose model may be kept, as a zip file; otherwise nothing."""
    record = outcome.record
    if record.status != "completed" or record.seed % FIRST_FRESH_SEED or not folder.exists():
        return b""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", strict_timestamps=False) as archive:
        for path in folder.rglob("*"):
            archive.write(path, path.relative_to(folder))
    return content.getvalue()
