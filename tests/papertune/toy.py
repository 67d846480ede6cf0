"""A job whose optimum is known, and a way to run jobs without Ray."""

import math
from contextlib import chdir, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import TypeAdapter

from papertune import Choice, Job, Metric, Options, Real, SearchView, Space, TrialView, open_run
from papertune.launch import Command
from papertune.runner.in_process import InProcessBackend
from papertune.spec.flags.resources import Node, Shares
from papertune.store.records import Record

ROOT = Path(__file__).parents[2]
RECORD = TypeAdapter(Record)
OPTIMUM = {"a": (1.5, 0.1), "b": (2.0, 1.0)}


def bowl(trial):
    x, rate = OPTIMUM[trial.params["task"]]
    loss = (trial.params["x"] - x) ** 2 + math.log10(trial.params["rate"] / rate) ** 2
    metrics = {"loss": loss + 0.01 * trial.instance}
    return metrics | ({"test_loss": loss + 1} if trial.may_test else {})


def toy_job(**changes):
    space = Space(
        {
            "task": Choice(["a", "b"]),
            "x": Real([0, 1, 2.5, 4], low=0, high=10),
            "rate": Real([0.01, 0.1, 1], high=1, log=True),
        },
        group_by=["task"],
    )
    metrics = [Metric("loss", "min", percent=False), Metric("test_loss", "min", percent=False)]
    fields = {"name": "toy", "space": space, "objective": bowl, "metrics": metrics, "confirm": 2}
    return Job(**fields | changes)


class StoppingBackend(InProcessBackend):
    """Is interrupted once it has run so many trials."""

    def __init__(self, trials):
        super().__init__()
        self.trials_left = trials

    def _run_trial(self, work, session, task):
        super()._run_trial(work, session, task)
        self.trials_left -= 1
        if not self.trials_left:
            session.interrupt()


def run_without_ray(job, path, stop_after=math.inf, **flags):
    """Run the job in this process, short of its report; return the records that this adds."""
    if Path.cwd() == ROOT:  # a test of trials' files has a folder of its own; this needs no mirror
        with TemporaryDirectory() as empty, chdir(empty):
            return run_without_ray(job, path, stop_after, **{"shared": ["."]} | flags)
    command = Command(job, Options(out=path, **flags))
    before = lines_of(path)
    with command.folder.locked(), suppress(KeyboardInterrupt):
        command.run_trials(StoppingBackend(stop_after), [Node(1, 0)], Shares(1, 0, 1))
        command.save_models(open_run(path))
    return [RECORD.validate_json(line) for line in lines_of(path) if line not in before]


def lines_of(path):
    records = path / "trials.jsonl"
    return dict.fromkeys(records.read_text().splitlines() if records.exists() else [])


def epochs_under(make_scheduler, curves, epochs):
    """Where trials with these costs end, one after another. Every seventh meets a new scheduler."""
    search = SearchView(trials=[], space=Space({"x": [0]}), epochs=epochs)
    for number, costs in enumerate(curves):
        if number % 7 == 0:
            scheduler = make_scheduler()
        search.trials.append(trial := TrialView(trial_id=str(number), params={}))
        for epoch, cost in costs.items():
            trial.costs[epoch] = cost
            if epoch < epochs and scheduler.decide(trial, search) == "stop":
                break
        trial.state = "completed" if trial.epoch == max(costs) else "stopped"
    return [trial.epoch for trial in search.trials]
