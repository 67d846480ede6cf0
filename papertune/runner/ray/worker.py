"""A Ray worker, which runs trial after trial, and the form in which its results travel."""

import base64
import ctypes
import gc
import pickle
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import ray
from ray import tune

from papertune.adapters.tune_session import guard_tune_report
from papertune.runner.ray.payload import Payload
from papertune.runner.ray.worker_setup import WorkerSetup
from papertune.runner.signals import let_children_be_terminated
from papertune.runner.trial.execute import Attempt, Outcome, Work
from papertune.search.task import Task
from papertune.spec.errors import TrialError
from papertune.store.checkpoints import could_be_saved, unzip_checkpoint, zip_checkpoint
from papertune.store.logs import trim_log
from papertune.store.records import Record

_SECONDS_WORTH_A_COLLECTION = 1


@dataclass(frozen=True)
class Waiting:
    """News that a trial waits, as for another's download, or has done so. That is not its time."""

    is_over: bool


class WantsFiles:
    """News that a trial goes on from a checkpoint, on a node that cannot reach the run folder."""


News = Record | Waiting | WantsFiles


class TrialWorker(tune.Trainable):
    """Each of Tune's steps lets the objective, on a thread of its own, run for one more epoch.

    A trial ends only with its outcome, also when it is stopped. So Tune never has to unwind an
    objective, which it would give two seconds to do.
    """

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> tune.PlacementGroupFactory:
        return tune.PlacementGroupFactory([unpack(config["resources"])])

    def setup(self, config: dict[str, Any], *, setup: WorkerSetup) -> None:  # type: ignore[override]
        guard_tune_report()
        let_children_be_terminated()
        self._setup, self._shares_disk = setup, setup.disk_probe.exists()
        self._node = setup.node_name()
        self._refusal = setup.prepare()
        self._work: Work | TrialError
        self._to_load: list[ray.ObjectRef[Payload]] = []
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._task: Task = unpack(new_config["task"])
        self._thread: threading.Thread | None = None
        self._news: SimpleQueue[News | Outcome | BaseException] = SimpleQueue()
        self._answers: SimpleQueue[bool] = SimpleQueue()
        self._must_stop = self._is_paused = False
        self._files = b"", b""
        return True

    def node_name(self) -> str:
        return self._node

    def card_name(self) -> str:
        return f"{self._node} {ray.get_gpu_ids()}"

    def take_work(self, payload: "list[ray.ObjectRef[Payload]]") -> None:
        """For the trials that follow. In a list, or Ray would load it before this is called."""
        self._to_load = payload

    def stop_trial(self, is_paused: bool) -> None:
        """The driver calls this between two steps, as it does `take_files`."""
        self._must_stop, self._is_paused = True, is_paused

    def take_files(self, checkpoint: bytes, transcript: bytes) -> None:
        self._files = checkpoint, transcript

    def step(self) -> dict[str, Any]:
        if self._to_load:
            self._work = self._refusal or self._setup.load(self._to_load.pop())
            self._news.put(Waiting(is_over=True))
        elif self._thread:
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
        if isinstance(self._work, TrialError):
            outcome = Outcome(task.record("failed", str(self._work), self._work.fault))
        else:
            workspace = self._work.workspace

            def on_epoch(record: Record) -> bool:
                workspace.note_epoch()
                return self._ask_driver(replace(record, node=self._node))

            firsts = {**self._work.firsts, **task.params}
            workspace.wait_for_turn(firsts, lambda over: self._ask_driver(Waiting(over)))
            outcome = Attempt(self._work, task, on_epoch).run()
        return replace(outcome, record=replace(outcome.record, node=self._node))

    def _attempt_apart(self) -> Outcome:
        """On a node that cannot reach the run folder, the trial's files travel with its outcome."""
        with tempfile.TemporaryDirectory(prefix="papertune-") as folder:
            checkpoint, log = Path(folder, self._task.id), Path(folder, "log")
            transcript = Path(folder, "transcript")
            log.touch()
            if self._task.progress:
                self._ask_driver(WantsFiles())
                unzip_checkpoint(self._files[0], checkpoint)
            transcript.write_bytes(self._files[1])
            task = replace(self._task, checkpoint_dir=checkpoint, log=log, transcript=transcript)
            outcome = self._attempt(task)
            if (self._is_paused or could_be_saved(outcome.record)) and checkpoint.exists():
                outcome = replace(outcome, checkpoint=zip_checkpoint(checkpoint))
            trim_log(log)
            return replace(outcome, log=log.read_bytes(), transcript=transcript.read_bytes())

    def _ask_driver(self, news: News) -> bool:
        self._news.put(news)
        return self._answers.get()


def pack(value: Any) -> str:
    """Tune flattens, copies and inspects a trial's config, unless that is a string."""
    return base64.b64encode(pickle.dumps(value)).decode()


def unpack(text: str) -> Any:
    return pickle.loads(base64.b64decode(text))


def _release_memory() -> None:
    """glibc keeps what a trial has freed, which over many trials comes to gigabytes a worker."""
    gc.collect()
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
