"""The bridge to Ray Tune: one Tune experiment carries every stage, so that workers are reused."""

import logging
import pickle
import re
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import ray
from ray import tune
from ray.tune.experiment import Trial as TuneTrial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from papertune.runner.environment import environment
from papertune.runner.ray.internals import cause_of_loss, patched_tune
from papertune.runner.ray.worker import TrialWorker, Waiting, WantsFiles, pack
from papertune.runner.ray.worker_setup import WorkerSetup
from papertune.runner.session import Session
from papertune.runner.trial.execute import Outcome, Work
from papertune.search.task import Task
from papertune.spec.flags.resources import Shares

# The run folder's record replaces Tune's own logs and experiment state.
_TUNE_SETTINGS = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_FORCE_TRIAL_CLEANUP_S": "1",
    "RAY_AIR_NEW_OUTPUT": "0",  # the new output cannot be silenced
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
}
_RESTARTS = 3
"""Of Tune itself, whose loop can raise when a worker dies at an awkward moment."""


def run_experiment(
    work: Work, session: Session, shares: Shares, storage: Path, *, code_is_shipped: bool
) -> None:
    """Run the session's trials on the Ray that is connected, until the session is over."""
    logging.getLogger("ray").setLevel(logging.CRITICAL)
    settings = _TUNE_SETTINGS | {"TUNE_MAX_PENDING_TRIALS_PG": str(shares.concurrency)}
    with environment(settings), session.recorder.folder.disk_probe() as disk_probe:
        setup = WorkerSetup.of(work, disk_probe, code_is_shipped=code_is_shipped)
        trainable: Any = tune.with_parameters(TrialWorker, setup=setup)
        name_in_dashboard = re.sub(r"\W", "_", session.queue.manifest.job)
        trainable.__name__ = trainable.__qualname__ = name_in_dashboard
        for restarts_left in reversed(range(_RESTARTS + 1)):
            trials = _Trials(session, shares)
            try:
                with patched_tune():
                    _run_tune(trainable, trials, shares, storage)
            except Exception:
                if not restarts_left:
                    raise
            trials.lose_all()
            if session.is_over:
                return
        raise RuntimeError("Tune keeps ending before the trials have run")


def _run_tune(trainable: Any, trials: "_Trials", shares: Shares, storage: Path) -> None:
    tune.run(
        trainable,
        name="trials",
        search_alg=_Searcher(trials),
        scheduler=_Scheduler(trials),
        num_samples=-1,
        resources_per_trial={"cpu": shares.cpus, "gpu": shares.gpus},
        reuse_actors=True,
        callbacks=[trials],
        stop=trials,
        storage_path=str(storage),
        trial_dirname_creator=lambda trial: trial.trial_id,
        raise_on_failed_trial=False,
        verbose=0,
    )


class _Trials(tune.Callback, tune.Stopper):
    """The session's trials that Tune has, by Tune's id for each."""

    def __init__(self, session: Session, shares: Shares) -> None:
        self.session, self._shares = session, shares
        self._tasks: dict[str, Task] = {}
        self._added: dict[str, TuneTrial] = {}
        self._workers: dict[str, Any] = {}
        self._nodes: WeakKeyDictionary[Any, ray.ObjectRef[str]] = WeakKeyDictionary()
        self._out_of_memory: Counter[str] = Counter()

    def suggest(self, tune_id: str) -> Any:
        self.reconcile()
        # Samplers and schedulers learn from finished trials, so are asked only for a free worker.
        is_limited = self._shares.is_capped or self.session.queue.learns
        has_room = not is_limited or len(self._tasks) < self._shares.concurrency
        if has_room and (task := self.session.take()):
            self._tasks[tune_id] = task
            return {"task": pack(task)}
        return Searcher.FINISHED if self.session.is_over else None

    def add(self, trial: TuneTrial) -> None:
        self._added[trial.trial_id] = trial

    def on_trial_start(self, iteration: int, trials: Any, trial: TuneTrial, **info: Any) -> None:
        if trial.trial_id in self._tasks:
            self._workers[trial.trial_id] = trial.temporary_state.ray_actor
            self._note_start(trial.trial_id)

    def __call__(self, tune_id: str, result: dict[str, Any]) -> bool:
        """Say whether Tune's trial is over. It goes on through the trials that share its work."""
        news = pickle.loads(result["news"].pop())
        if tune_id not in self._tasks:
            return isinstance(news, Outcome)
        worker = self._workers[tune_id]
        if isinstance(news, Waiting):
            if news.is_over:
                self._note_start(tune_id)
            else:
                self.session.note_wait(self._tasks[tune_id])
            return False
        if isinstance(news, WantsFiles):
            worker.take_files.remote(*self.session.recorder.files_of(self._tasks[tune_id]))
            return False
        if not isinstance(news, Outcome):
            if self.session.note_epoch(news):
                worker.stop_trial.remote(self.session.queue.is_pausing(self._tasks[tune_id]))
            return False
        self.session.finish(news)
        relative = None if news.spoils_process else self.session.take_relative(self._tasks[tune_id])
        if not relative:
            self._forget(tune_id, ends_worker=news.spoils_process)
            return True
        self._tasks[tune_id] = relative
        worker.reset_config.remote({"task": pack(relative)})
        self._note_start(tune_id)
        return False

    def reconcile(self) -> None:
        """Tune can end a trial without calling back, so its own account is what counts."""
        for tune_id, trial in list(self._added.items()):
            if trial.is_finished():
                self._lose(self._tasks[tune_id], trial)
                self._forget(tune_id, ends_worker=True)

    def stop_all(self) -> bool:
        return self.session.must_stop

    def on_step_end(self, iteration: int, trials: Any, **info: Any) -> None:
        self.reconcile()
        overdue = {task.id for task in self.session.end_overdue()}
        for tune_id, task in list(self._tasks.items()):
            if task.id in overdue or self.session.must_stop:
                self._forget(tune_id, ends_worker=True)

    def lose_all(self) -> None:
        for tune_id, task in list(self._tasks.items()):
            self.session.lose(task, "Tune ended while the trial ran.")
            self._forget(tune_id, ends_worker=True)

    def _lose(self, task: Task, trial: TuneTrial) -> None:
        """Ray may kill one trial for the memory that another uses, so it gets a second chance."""
        cause, lacked_memory = cause_of_loss(trial)
        self._out_of_memory[task.id] += lacked_memory
        if lacked_memory and self._out_of_memory[task.id] > 1:
            record = task.record("failed", cause, fault="out of memory")
            self.session.finish(Outcome(replace(record, started=round(time.time(), 3))))
        else:
            self.session.lose(task, cause)

    def _note_start(self, tune_id: str) -> None:
        task, worker = self._tasks[tune_id], self._workers[tune_id]
        # Tune has no way to name the steps that it runs, which is what the dashboard lists.
        vars(worker).pop("train", None)
        label = self.session.recorder.labels.label(task.params, task.seed)
        worker.train = worker.train.options(name=label)
        if worker not in self._nodes:  # asked before its first step, which may never end
            self._nodes[worker] = worker.node_name.remote()
        self.session.note_start(task, partial(_node_if_known, self._nodes[worker]))

    def _forget(self, tune_id: str, *, ends_worker: bool) -> None:
        del self._tasks[tune_id]
        self._added.pop(tune_id, None)
        worker = self._workers.pop(tune_id, None)
        if ends_worker and worker is not None:
            with suppress(ray.exceptions.RayError):
                ray.kill(worker)


def _node_if_known(answer: "ray.ObjectRef[str]") -> str:
    """Empty if the worker died before it could say."""
    with suppress(ray.exceptions.RayError):
        return ray.get(answer, timeout=0)
    return ""


class _Searcher(Searcher):
    def __init__(self, trials: _Trials) -> None:
        super().__init__()
        self._trials = trials

    def suggest(self, trial_id: str) -> Any:
        return self._trials.suggest(trial_id)

    def on_trial_complete(self, trial_id: str, *args: Any, **kwargs: Any) -> None:
        """Results reach the queue through the session, once they are on the disk."""


class _Scheduler(FIFOScheduler):
    def __init__(self, trials: _Trials) -> None:
        super().__init__()
        self._trials = trials
        self._waiting: list[TuneTrial] = []

    def on_trial_add(self, tune_controller: Any, trial: TuneTrial) -> None:
        self._trials.add(trial)
        self._waiting.append(trial)

    def choose_trial_to_run(self, tune_controller: Any) -> TuneTrial | None:
        """The newest of the few trials that wait, for the worker that has just come free.

        An older one may have a worker starting up for it. Tune would discard that worker and
        start another, again and again if trials are short.
        """
        self._waiting = [trial for trial in self._waiting if trial.status == TuneTrial.PENDING]
        return self._waiting[-1] if self._waiting else None
