"""papertune's searches, through the real runner, which writes a real run folder."""

import contextlib
import io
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
    "tpe-asha": {"sampler": "tpe", "scheduler": "asha"},  # the default of version 0.1
}


def search_with(policy, problem, seed, workers, trainings):
    """The history of one search, as `simulate` gives it."""
    flags = {"search_seed": seed, "trials": 1000, **POLICIES[policy]}
    if problem.epochs == 1:
        flags.pop("scheduler", None)
    if workers > 1:
        backend = ClockBackend(problem, workers, trainings)
        with running(job_for(problem), backend, flags, workers):
            return backend.history
    history, budget = [], trainings * problem.epochs

    def note(trial):
        spent = (history[-1][0] if history else 0) + (len(trial.curve) or 1)
        history.append(
            (spent, trial.params, trial.metrics["cost"] if trial.status == "completed" else None)
        )

    backend = BudgetBackend(lambda: bool(history) and history[-1][0] >= budget)
    with running(job_for(problem, on_trial_end=note), backend, flags):
        return history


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
        patch("papertune.runner.recorder.Recorder.write_epoch", lambda *_: None),
        patch("papertune.store.events.Events.write_trial", lambda *_: None),
        patch("papertune.store.events.Events.begin", lambda *_: None),
    ):
        with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(KeyboardInterrupt):
            command = Command(job, Options(out=Path(folder), **flags))
            command.run_trials(backend, [Node(workers, 0)], Shares(1, 0, workers))
        yield Path(folder)


class BudgetBackend(InProcessBackend):
    def __init__(self, is_spent):
        super().__init__()
        self._is_spent = is_spent

    def _run_trial(self, work, session, task):
        if self._is_spent():
            session.interrupt()
        else:
            super()._run_trial(work, session, task)


class ClockBackend(InProcessBackend):
    """Several workers on the simulated clock. It stands where Ray does, before the real session."""

    def __init__(self, problem, workers, trainings):
        super().__init__()
        self._simulation = problem, workers, trainings
        self._curves, self.history = {}, []

    def run(self, work, session):
        self._session = session
        self.history = simulate(self, *self._simulation)

    def ask(self):
        task = self._session.take()
        return task and (task, dict(task.params))

    def report(self, task, epoch, cost):
        self._curves.setdefault(task.id, []).append({"epoch": epoch, "cost": cost})
        return self._session.note_epoch(self._record(task, "stopped_early"))

    def end(self, task, costs, finished):
        self._session.finish(
            Outcome(self._record(task, "completed" if finished else "stopped_early"))
        )

    def _record(self, task, status):
        curve = self._curves[task.id]
        best = min(point["cost"] for point in curve)
        return replace(task.record(status), metrics={"cost": best}, curve=list(curve))
