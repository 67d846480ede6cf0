"""The bridge to Ray Tune: one Tune experiment carries every stage, so that actors are reused."""

import base64
import logging
import pickle
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from ray import tune
from ray.tune.experiment import Trial as TuneTrial
from ray.tune.search import Searcher

from papertune.job import Job
from papertune.metrics import Metric, selecting_metric
from papertune.runner.agenda import Task
from papertune.runner.execute import execute
from papertune.runner.local_ray import environment
from papertune.runner.session import Session
from papertune.trial import Objective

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


def run_on_tune(job: Job, session: Session, *, cpus_per_trial: float, concurrency: int) -> None:
    """Run the session's trials until none is left, or it asks to stop."""
    trainable = tune.with_parameters(
        _trial,
        objective=job.objective,
        data=job.data,
        metrics=job.metrics,
        checkpoints=session.folder.checkpoints.resolve(),
    )
    logging.getLogger("ray").setLevel(logging.CRITICAL)
    settings = _TUNE_SETTINGS | {"TUNE_MAX_PENDING_TRIALS_PG": str(concurrency)}
    with environment(settings), tempfile.TemporaryDirectory(prefix="papertune-") as storage:
        tune.run(
            trainable,
            name=job.name,
            search_alg=_AgendaSearcher(session),
            num_samples=-1,
            resources_per_trial={"cpu": cpus_per_trial},
            reuse_actors=True,
            callbacks=[_Recorder(session)],
            stop=_Stopper(session),
            storage_path=storage,
            trial_dirname_creator=lambda trial: trial.trial_id,
            raise_on_failed_trial=False,
            verbose=0,
        )


def _trial(
    config: dict[str, Any],
    *,
    objective: Objective,
    data: Any,
    metrics: Sequence[Metric],
    checkpoints: Path,
) -> None:
    task = _unpack(config["task"])
    outcome = execute(
        objective,
        task,
        selecting_metric(metrics, task.params),
        data=data,
        checkpoint_dir=checkpoints / task.id,
        on_epoch=lambda point: tune.report({"point": _pack(point)}),
    )
    tune.report({"outcome": _pack(outcome), "done": True})


def _pack(value: Any) -> str:
    """Tune flattens, copies and inspects what passes through it, unless that is a string."""
    return base64.b64encode(pickle.dumps(value)).decode()


def _unpack(text: str) -> Any:
    return pickle.loads(base64.b64decode(text))


def _task_of(trial: TuneTrial) -> Task:
    return cast(Task, _unpack(trial.config["task"]))


class _HoldsSession:
    """Tune pickles its helpers along with its own state, which is never read back."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session

    def __getstate__(self) -> dict[str, Any]:
        return {}


class _AgendaSearcher(_HoldsSession, Searcher):
    def suggest(self, trial_id: str) -> Any:
        agenda = self._session.agenda
        if task := agenda.take():
            return {"task": _pack(task)}
        return None if agenda.listed else Searcher.FINISHED

    def on_trial_complete(self, *args: Any, **kwargs: Any) -> None:
        """Results reach the agenda through the recorder, once they are on the disk."""

    def save(self, checkpoint_path: str) -> None:
        Path(checkpoint_path).touch()


class _Recorder(_HoldsSession, tune.Callback):
    def on_trial_result(
        self, iteration: int, trials: Any, trial: TuneTrial, result: dict[str, Any], **info: Any
    ) -> None:
        if "outcome" in result:
            self._session.finish(_unpack(result["outcome"]))
        else:
            self._session.note_epoch(_task_of(trial), _unpack(result["point"]))

    def on_trial_error(self, iteration: int, trials: Any, trial: TuneTrial, **info: Any) -> None:
        self._session.lose(_task_of(trial), str(trial.get_error() or "the worker was lost"))


class _Stopper(_HoldsSession, tune.Stopper):
    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return False

    def stop_all(self) -> bool:
        return self._session.must_stop
