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
from weakref import WeakKeyDictionary, WeakSet

import ray
from ray import tune
from ray.tune.experiment import Trial as TuneTrial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from papertune.runner.backend import Agenda
from papertune.runner.environment import environment
from papertune.runner.ray.internals import cause_of_loss, patched_tune
from papertune.runner.ray.supplies import Supplies
from papertune.runner.ray.worker import TrialWorker, Waiting, WantsFiles, pack
from papertune.runner.ray.worker_setup import WorkerSetup
from papertune.runner.session import Session
from papertune.runner.sharing.cards import Place
from papertune.runner.trial.execute import Outcome
from papertune.search.task import Task
from papertune.store.records import OUT_OF_MEMORY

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


def run_experiment(agenda: Agenda, storage: Path, *, code_is_shipped: bool) -> None:
    """Run the agenda's trials on the Ray that is connected, until the agenda is over."""
    logging.getLogger("ray").setLevel(logging.CRITICAL)
    settings = _TUNE_SETTINGS | {"TUNE_MAX_PENDING_TRIALS_PG": str(agenda.most_at_once)}
    with environment(settings), agenda.folder.disk_probe() as disk_probe:
        setup = WorkerSetup.of(agenda.workspace, disk_probe, code_is_shipped=code_is_shipped)
        trainable: Any = tune.with_parameters(TrialWorker, setup=setup)
        trainable.__name__ = trainable.__qualname__ = re.sub(r"\W", "_", agenda.name)
        supplies = Supplies()
        for restarts_left in reversed(range(_RESTARTS + 1)):
            trials = _Trials(agenda, supplies)
            try:
                with patched_tune():
                    _run_tune(trainable, trials, storage)
            except Exception:
                if not restarts_left:
                    raise
            trials.lose_all()
            if agenda.is_over:
                return
        raise RuntimeError("Tune keeps ending before the trials have run")


def _run_tune(trainable: Any, trials: "_Trials", storage: Path) -> None:
    tune.run(
        trainable,
        name="trials",
        search_alg=_Searcher(trials),
        scheduler=_Scheduler(trials),
        num_samples=-1,
        reuse_actors=True,
        callbacks=[trials],
        stop=trials,
        storage_path=str(storage),
        trial_dirname_creator=lambda trial: trial.trial_id,
        raise_on_failed_trial=False,
        verbose=0,
    )


class _Trials(tune.Callback, tune.Stopper):
    """The agenda's trials that Tune has, by Tune's id for each."""

    def __init__(self, agenda: Agenda, supplies: Supplies) -> None:
        self._agenda, self._supplies = agenda, supplies
        self._tasks: dict[str, tuple[Session, Task]] = {}
        self._added: dict[str, TuneTrial] = {}
        self._workers: dict[str, Any] = {}
        self._nodes: WeakKeyDictionary[Any, ray.ObjectRef[str]] = WeakKeyDictionary()
        self._cards: WeakKeyDictionary[Any, ray.ObjectRef[str]] = WeakKeyDictionary()
        self._warm: WeakSet[Any] = WeakSet()
        self._out_of_memory: Counter[tuple[Session, str]] = Counter()

    def suggest(self, tune_id: str) -> Any:
        self.reconcile()
        if taken := self._agenda.take([session for session, _ in self._tasks.values()]):
            self._tasks[tune_id] = session, task = taken
            return {
                "task": pack(task),
                "resources": pack(self._supplies.resources_for(session, task)),
            }
        return Searcher.FINISHED if self._agenda.is_over else None

    def add(self, trial: TuneTrial) -> None:
        self._added[trial.trial_id] = trial

    def on_trial_start(self, iteration: int, trials: Any, trial: TuneTrial, **info: Any) -> None:
        worker: Any = trial.temporary_state.ray_actor
        if trial.trial_id in self._tasks:
            session, task = self._tasks[trial.trial_id]
            self._workers[trial.trial_id] = worker
            self._note_start(trial.trial_id)
            if self._supplies.send_work(session, worker):
                self._warm.discard(worker)
                session.note_wait(task)
        else:  # its session stopped while it waited for a worker
            ray.kill(worker)

    def __call__(self, tune_id: str, result: dict[str, Any]) -> bool:
        """Say whether Tune's trial is over. It goes on through the trials that share its work."""
        news = pickle.loads(result["news"].pop())
        if tune_id not in self._tasks:
            return isinstance(news, Outcome)
        (session, task), worker = self._tasks[tune_id], self._workers[tune_id]
        if isinstance(news, Waiting):
            if news.is_over:
                self._note_start(tune_id)
            else:
                session.note_wait(task)
            return False
        if isinstance(news, WantsFiles):
            worker.take_files.remote(*session.recorder.files_of(task))
            return False
        if not isinstance(news, Outcome):
            if session.note_epoch(news):
                worker.stop_trial.remote(session.queue.is_pausing(task))
            return False
        session.finish(news)
        self._warm.add(worker)
        relative = None if news.spoils_process else session.take_relative(task)
        if not relative:
            self._forget(tune_id, ends_worker=news.spoils_process)
            return True
        self._tasks[tune_id] = session, relative
        worker.reset_config.remote({"task": pack(relative)})
        self._note_start(tune_id)
        return False

    def reconcile(self) -> None:
        """Tune can end a trial without calling back, so its own account is what counts."""
        for tune_id, trial in list(self._added.items()):
            if trial.is_finished():
                self._lose(*self._tasks[tune_id], trial)
                self._forget(tune_id, ends_worker=True)

    def stop_all(self) -> bool:
        return self._agenda.must_stop

    def on_step_end(self, iteration: int, trials: Any, **info: Any) -> None:
        self.reconcile()
        sessions = self._agenda.sessions
        overdue = {(session, task.id) for session in sessions for task in session.end_overdue()}
        for tune_id, (session, task) in list(self._tasks.items()):
            if (session, task.id) in overdue or session.must_stop:
                self._forget(tune_id, ends_worker=True)

    def lose_all(self) -> None:
        for tune_id, (session, task) in list(self._tasks.items()):
            session.lose(task, "Tune ended while the trial ran.")
            self._forget(tune_id, ends_worker=True)

    def _lose(self, session: Session, task: Task, trial: TuneTrial) -> None:
        """Ray may kill one trial for the memory that another uses, so it gets a second chance."""
        cause, lacked_memory = cause_of_loss(trial)
        self._out_of_memory[session, task.id] += lacked_memory
        if lacked_memory and self._out_of_memory[session, task.id] > 1:
            record = task.record("failed", cause, fault=OUT_OF_MEMORY)
            session.finish(Outcome(replace(record, started=round(time.time(), 3))))
        else:
            session.lose(task, cause)

    def _note_start(self, tune_id: str) -> None:
        (session, task), worker = self._tasks[tune_id], self._workers[tune_id]
        # Tune has no way to name the steps that it runs, which is what the dashboard lists.
        vars(worker).pop("train", None)
        label = session.recorder.labels.label(task.params, task.slot)
        worker.train = worker.train.options(name=label)
        if worker not in self._nodes:  # asked before its first step, which may never end
            self._nodes[worker] = worker.node_name.remote()
            self._cards[worker] = worker.card_name.remote()
        place = Place(partial(_if_known, self._cards[worker]), is_cold=worker not in self._warm)
        session.note_start(task, partial(_if_known, self._nodes[worker]), place)

    def _forget(self, tune_id: str, *, ends_worker: bool) -> None:
        del self._tasks[tune_id]
        self._added.pop(tune_id, None)
        worker = self._workers.pop(tune_id, None)
        if ends_worker and worker is not None:
            with suppress(ray.exceptions.RayError):
                ray.kill(worker)


def _if_known(answer: "ray.ObjectRef[str]") -> str:
    """Empty if the worker has not said, or died before it could."""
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
