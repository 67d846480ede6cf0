"""A Ray worker, which runs trial after trial, and the form in which its results travel."""

import base64
import ctypes
import gc
import os
import pickle
import signal
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import ray
from ray import tune

from papertune.adapters.tune_session import guard_tune_report
from papertune.runner.ray.payload import Payload
from papertune.runner.trial.execute import Attempt, Outcome, Work
from papertune.search.task import Task
from papertune.store.checkpoints import could_be_saved, zip_checkpoint
from papertune.store.logs import trim_log
from papertune.store.records import Record

_SECONDS_WORTH_A_COLLECTION = 1


@dataclass(frozen=True)
class WorkerSetup:
    """What a worker needs before its first trial.

    Attributes:
        payload: in the object store. It is fetched only once the import path is right.
        hidden_paths: what Ray puts on a worker's import path, where it would shadow other code.
        added_paths: what only the driver has on its own.
        disk_probe: a file in the run folder. A worker that cannot see it does not share that disk.
    """

    payload: "ray.ObjectRef[Payload]"
    hidden_paths: Sequence[str]
    added_paths: Sequence[str]
    disk_probe: Path


class TrialWorker(tune.Trainable):
    """Each of Tune's steps lets the objective, on a thread of its own, run for one more epoch.

    A trial ends only with its outcome, also when it is stopped. So Tune never has to unwind an
    objective, which it would give two seconds to do.
    """

    def setup(self, config: dict[str, Any], *, setup: WorkerSetup) -> None:  # type: ignore[override]
        paths = dict.fromkeys([*sys.path, *setup.added_paths])
        sys.path[:] = [path for path in paths if path not in setup.hidden_paths]
        guard_tune_report()
        # Ray's handler would keep a multiprocessing pool from ending its processes.
        os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
        self._work = _fetched(setup)
        self._shares_disk = setup.disk_probe.exists()
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._task: Task = unpack(new_config["task"])
        self._thread: threading.Thread | None = None
        self._news: SimpleQueue[Record | Outcome | BaseException] = SimpleQueue()
        self._answers: SimpleQueue[bool] = SimpleQueue()
        self._must_stop = False
        return True

    def stop_trial(self) -> None:
        """The driver calls this between two steps."""
        self._must_stop = True

    def step(self) -> dict[str, Any]:
        if self._thread:
            self._answers.put(self._must_stop)
        else:
            self._thread = threading.Thread(target=self._run_trial, name="trial", daemon=True)
            self._thread.start()
        news = self._news.get()
        if isinstance(news, BaseException):
            raise RuntimeError(f"the worker could not run the trial: {news!r}") from news
        # In a list, so that the driver can take it out of the result that Tune keeps in memory.
        return {"news": [pickle.dumps(news)]}

    def _run_trial(self) -> None:
        try:
            outcome = self._attempt(self._task) if self._shares_disk else self._attempt_apart()
            if outcome.record.seconds > _SECONDS_WORTH_A_COLLECTION:
                _release_memory()
            self._news.put(outcome)
        except BaseException as error:
            self._news.put(error)

    def _attempt(self, task: Task) -> Outcome:
        if isinstance(self._work, str):
            return Outcome(task.record("failed", self._work, fault="loading"))
        return Attempt(self._work, task, self._ask_driver).run()

    def _attempt_apart(self) -> Outcome:
        """On a node that cannot reach the run folder, the trial's files travel with its outcome."""
        with tempfile.TemporaryDirectory(prefix="papertune-") as folder:
            checkpoint, log = Path(folder, "checkpoint"), Path(folder, "log")
            transcript = Path(folder, "transcript")
            log.touch()
            transcript.touch()
            task = replace(
                self._task, checkpoint_dir=checkpoint, log=log, transcript=transcript, progress=None
            )
            outcome = self._attempt(task)
            if could_be_saved(outcome.record) and checkpoint.exists():
                outcome = replace(outcome, checkpoint=zip_checkpoint(checkpoint))
            trim_log(log)
            return replace(outcome, log=log.read_bytes(), transcript=transcript.read_bytes())

    def _ask_driver(self, record: Record) -> bool:
        self._news.put(record)
        return self._answers.get()


def pack(value: Any) -> str:
    """Tune flattens, copies and inspects a trial's config, unless that is a string."""
    return base64.b64encode(pickle.dumps(value)).decode()


def unpack(text: str) -> Any:
    return pickle.loads(base64.b64decode(text))


def _fetched(setup: WorkerSetup) -> Work | str:
    """The work; or, if the node lacks a library say, the error that its trials fail with."""
    sys.argv = sys.argv[:1]  # loading imports the user's modules, and these flags are Ray's
    try:
        payload = ray.get(setup.payload)
    except (ray.exceptions.RaySystemError, SystemExit) as error:
        cause = str(error).strip().rpartition("\n")[2]
        return f"A worker cannot load the objective or the data: {cause}"
    payload.install_script()
    return payload.work


def _release_memory() -> None:
    """glibc keeps what a trial has freed, which over many trials comes to gigabytes a worker."""
    gc.collect()
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
