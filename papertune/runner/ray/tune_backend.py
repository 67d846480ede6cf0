"""The bridge to Ray Tune: one Tune experiment carries every stage, so that actors are reused."""

import logging
import pickle
import sys
import tempfile
from pathlib import Path
from typing import Any, cast

import ray
from ray import tune
from ray.tune.experiment import Trial as TuneTrial
from ray.tune.schedulers import FIFOScheduler, TrialScheduler
from ray.tune.search import Searcher

from papertune.runner.ray.asha import GroupedAsha
from papertune.runner.ray.local import environment
from papertune.runner.ray.worker import Work, pack, run_trial, unpack
from papertune.runner.session import Session
from papertune.search.queue import Task
from papertune.spec.errors import InputError
from papertune.spec.job import Job
from papertune.spec.resources import Shares

# The run folder's record replaces Tune's own logs and experiment state.
_TUNE_SETTINGS = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_FORCE_TRIAL_CLEANUP_S": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",
    "RAY_AIR_NEW_OUTPUT": "0",  # the new output cannot be silenced
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
}


def run_on_tune(job: Job, session: Session, shares: Shares, *, code_is_shipped: bool) -> None:
    """Run the session's trials until none is left, or it asks to stop."""
    schedule = session.queue.manifest.schedule
    asha = None
    if schedule and schedule.scheduler == "asha":
        asha = GroupedAsha(schedule, session.queue.plan_at_start.groups, session.curves_so_far())
    logging.getLogger("ray").setLevel(logging.CRITICAL)
    settings = _TUNE_SETTINGS | {"TUNE_MAX_PENDING_TRIALS_PG": str(shares.concurrency)}
    own_paths = [] if code_is_shipped else [str(Path(path).absolute()) for path in sys.path]
    folders_from_ray = {str(Path.cwd()), str(Path(sys.argv[0]).resolve().parent)}
    with (
        environment(settings),
        tempfile.TemporaryDirectory(prefix="papertune-") as storage,
        session.folder.beacon() as beacon,
    ):
        work = Work(
            payload=_stored(job),
            metrics=job.metrics,
            epochs=schedule.epochs if schedule else None,
            gpus=shares.gpus,
            hidden_paths=list(folders_from_ray - set(own_paths)),
            added_paths=own_paths,
            checkpoints=session.folder.checkpoints.resolve(),
            beacon=beacon,
        )
        tune.run(
            tune.with_parameters(run_trial, work=work),
            name="trials",
            search_alg=_AgendaSearcher(session, shares.concurrency),
            scheduler=_Scheduler(asha),
            num_samples=-1,
            resources_per_trial={"cpu": shares.cpus, "gpu": shares.gpus},
            reuse_actors=True,
            callbacks=[_Recorder(session)],
            stop=_Stopper(session),
            storage_path=storage,
            trial_dirname_creator=lambda trial: trial.trial_id,
            raise_on_failed_trial=False,
            verbose=0,
        )


def _stored(job: Job) -> Any:
    try:
        return ray.put((job.objective, job.data))
    except (TypeError, pickle.PicklingError) as error:
        cause = error.__cause__ or error
        raise InputError(f"the objective and the data must be picklable: {cause}") from None


class _Unsaved:
    """Tune pickles its helpers along with its own state, which is never read back."""

    def __getstate__(self) -> dict[str, Any]:
        return {}


class _AgendaSearcher(_Unsaved, Searcher):
    def __init__(self, session: Session, concurrency: int) -> None:
        super().__init__()
        self._session = session
        self._live: set[str] = set()
        # Optuna learns from finished trials, so it is asked only when a worker is free.
        self._most = concurrency if session.queue.manifest.search == "optuna" else None

    def suggest(self, trial_id: str) -> Any:
        if len(self._live) != self._most and (task := self._session.take()):
            self._live.add(trial_id)
            return {"task": pack(task)}
        return Searcher.FINISHED if self._session.queue.is_done else None

    def on_trial_complete(self, trial_id: str, *args: Any, **kwargs: Any) -> None:
        """Results reach the queue through the recorder, once they are on the disk."""
        self._live.discard(trial_id)

    def save(self, checkpoint_path: str) -> None:
        Path(checkpoint_path).touch()


class _Scheduler(_Unsaved, FIFOScheduler):
    def __init__(self, asha: GroupedAsha | None) -> None:
        super().__init__()
        self._asha = asha
        self._waiting: list[TuneTrial] = []

    def on_trial_add(self, tune_controller: Any, trial: TuneTrial) -> None:
        self._waiting.append(trial)

    def choose_trial_to_run(self, tune_controller: Any) -> TuneTrial | None:
        """The newest of the few trials that wait, for the worker that has just come free.

        An older one may have a worker starting up for it. Tune would discard that worker and
        start another, again and again if trials are short.
        """
        self._waiting = [trial for trial in self._waiting if trial.status == TuneTrial.PENDING]
        return self._waiting[-1] if self._waiting else None

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        stops = self._asha and "progress" in result and self._asha.stops(unpack(result["progress"]))
        return TrialScheduler.STOP if stops else TrialScheduler.CONTINUE


class _Recorder(_Unsaved, tune.Callback):
    def __init__(self, session: Session) -> None:
        self._session = session
        self._ended: set[str] = set()

    def on_trial_result(
        self, iteration: int, trials: Any, trial: TuneTrial, result: dict[str, Any], **info: Any
    ) -> None:
        if result["done"]:
            self._ended.add(trial.trial_id)
        if "outcome" in result:
            # Taken out of its list, since Tune keeps every trial's last result in memory.
            self._session.finish(unpack(result["outcome"]), result["checkpoint"].pop())
        else:
            self._session.note_epoch(unpack(result["progress"]), is_last=result["done"])

    def on_trial_error(self, iteration: int, trials: Any, trial: TuneTrial, **info: Any) -> None:
        if trial.trial_id not in self._ended:
            self._ended.add(trial.trial_id)
            task = cast(Task, unpack(trial.config["task"]))
            self._session.lose(task, str(trial.get_error() or ""))


class _Stopper(_Unsaved, tune.Stopper):
    def __init__(self, session: Session) -> None:
        self._session = session

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return False

    def stop_all(self) -> bool:
        return self._session.must_stop
