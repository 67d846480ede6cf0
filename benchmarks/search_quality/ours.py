"""papertune's searches, through the real runner, which writes a real run folder."""

import contextlib
import io
import math
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from benchmarks.search_quality.clock import simulate
from benchmarks.search_quality.problems import Range
from papertune import Integer, Job, Metric, Options, Real
from papertune.launch import Command
from papertune.runner.in_process import InProcessBackend
from papertune.runner.trial.execute import Outcome
from papertune.spec.flags.resources import Node, Shares

POLICIES = {
    "default": {},
    "no-stopping": {"scheduler": "none"},
    "tpe-asha": {"sampler": "tpe", "scheduler": "asha"},
}


def search_with(policy, problem, seed, workers, trainings):
    """The history of one search, as `simulate` gives it."""
    flags = {"search_seed": seed, "trials": 1000, **POLICIES[policy]}
    if problem.epochs == 1:
        flags.pop("scheduler", None)
    return history_of(problem, flags, workers, trainings)


def history_of(problem, flags, workers=1, trainings=math.inf):
    backend = ClockBackend(problem, workers, trainings)
    with running(job_for(problem), backend, flags, workers):
        return backend.history


def job_for(problem, **fields):
    def objective(trial):
        curve = problem.curve(trial.params, trial.seed)
        if problem.epochs == 1:
            return {"cost": curve[0]}
        for epoch, cost in enumerate(curve, 1):
            trial.report(epoch, {"cost": cost})
        return None

    def axis(declared):
        if not isinstance(declared, Range):
            return declared
        kind = Integer if declared.whole else Real
        return kind.between(declared.low, declared.high, log=declared.log)

    return Job(
        name="benchmark",
        version="1",
        space={name: axis(declared) for name, declared in problem.space.items()},
        objective=objective,
        metrics=[Metric("cost", "min", percent=False)],
        epochs=problem.epochs if problem.epochs > 1 else None,
        search="optuna",
        confirm=0,
        **fields,
    )


@contextlib.contextmanager
def running(job, backend, flags, workers=1):
    """Run the job short of its report, and give its folder.

    The files that serve TensorBoard and a continued trial take most of the time, and are left out.
    """
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryDirectory() as empty,
        patch("papertune.runner.recorder.Recorder.write_epoch", lambda *_: None),
        patch("papertune.store.events.Events.write_trial", lambda *_: None),
        patch("papertune.store.events.Events.begin", lambda *_: None),
    ):
        with (
            contextlib.chdir(empty),  # the runner takes a snapshot of the folder that it starts in
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.suppress(KeyboardInterrupt),
        ):
            command = Command(job, Options(out=Path(folder), **flags))
            command.run_trials(backend, [Node(workers, 0)], Shares(1, 0, workers))
        yield Path(folder)


class ClockBackend(InProcessBackend):
    """Workers on the simulated clock. It stands where Ray does, before the real session.

    No trial leaves a checkpoint, so one that is resumed pays for its first epochs again.
    """

    def __init__(self, problem, workers, trainings):
        super().__init__()
        self._simulation = problem, workers, trainings
        self.history = []

    def run(self, agenda):
        self._session = agenda.session
        self.history = simulate(self, *self._simulation)

    def ask(self):
        task = self._session.take()
        return task and ((task, task.record("stopped_early")), dict(task.params))

    def report(self, handle, epoch, cost):
        point = {"epoch": epoch, "cost": cost}
        return self._session.note_epoch(replace(handle[1], metrics={"cost": cost}, curve=[point]))

    def end(self, handle, costs, finished):
        record = handle[0].record("completed" if finished else "stopped_early")
        curve = [{"epoch": epoch, "cost": cost} for epoch, cost in enumerate(costs, 1)]
        self._session.finish(Outcome(replace(record, metrics={"cost": min(costs)}, curve=curve)))

    def diverge(self, handle):
        self._session.finish(Outcome(handle[0].record("diverged", "cost is nan")))
