"""Whether a search that is killed at random moments ends as one that was not.

    python -m benchmarks.kills [KILLS]

Each kind of search runs under each scheduler with one worker, in this process's children, on
generated curves that cross. A child sends itself SIGKILL before a randomly chosen one of its
operations on files, so any state that the run folder can be in may be the one that it is left in.
"""

import itertools
import math
import os
import random
import signal
import sys
import tempfile
import traceback
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

from docs.examples.own_scheduler import Halving
from papertune import Job, Metric, Real
from papertune.store.folder import Folder
from tests.papertune.toy import run_without_ray

SEARCHES = {
    "grid": {"search": "grid"},
    "refine": {"search": "refine"},
    "random": {"search": "random", "trials": 18},
    "gp": {"search": "optuna", "sampler": "gp", "trials": 18},
    "tpe": {"search": "optuna", "sampler": "tpe", "trials": 18},
}
SCHEDULERS = {"none": "none", "asha": "asha", "adaptive": "adaptive", "halving": Halving()}
_ON_FILES = {"open", "os.rename", "os.remove", "os.mkdir", "os.rmdir"}


def objective(trial):
    """Half of the configurations keep a checkpoint, which they save after their report."""
    x, rate = trial.params["x"], trial.params["rate"]
    saved = trial.checkpoint_dir / "epoch"
    for epoch in range(int(saved.read_text()) + 1 if saved.exists() else 1, trial.epochs + 1):
        noise = random.Random(f"{x} {rate} {trial.seed} {epoch}").gauss(0, 0.01)
        loss = (x - 0.62) ** 2 + 0.2 * rate + math.exp(-rate * epoch) + noise
        trial.report(epoch, {"loss": math.nan if x < 0.05 and epoch > 2 else loss})
        if round(100 * x) % 2:
            trial.checkpoint_dir.mkdir(parents=True, exist_ok=True)
            saved.with_suffix(".new").write_text(str(epoch))
            saved.with_suffix(".new").replace(saved)


JOB = Job(
    name="killed",
    space={"x": Real.between(0, 1, points=5), "rate": Real.between(0.1, 1, points=3, log=True)},
    objective=objective,
    metrics=[Metric("loss", "min", percent=False)],
    version="1",
    epochs=12,
    finalists=3,
    confirm=1,
)


def differences(job, flags, kills, seed=0):
    """How many runs took those kills between them, and how many of these ended otherwise."""
    generator, runs, differing = random.Random(seed), 0, 0
    with tempfile.TemporaryDirectory() as place, chdir(place):
        run_without_ray(job, Path(place, "whole"), **flags)
        whole = outcome(Path(place, "whole"))
        while kills:
            runs += 1
            path = Path(place, str(runs))
            while kills and was_killed(job, path, flags, generator.randrange(1, 150)):
                kills -= 1
            run_without_ray(job, path, **flags)
            differing += outcome(path) != whole
    return runs, differing


def outcome(path):
    """Each trial's result and curve, and every decision: the winner is the last."""
    contents = Folder(path).read()
    trials = {key: (r.stage, r.status, r.metrics, r.curve) for key, r in contents.records.items()}
    assert contents.decisions[-1].podium
    return trials, contents.decisions


def was_killed(job, path, flags, operations):
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return status != 0
    counter = itertools.count(1)

    def on_event(event, arguments):
        is_counted = event in _ON_FILES and str(path) in str(arguments[0])
        if is_counted and next(counter) == operations:
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        sys.addaudithook(on_event)
        run_without_ray(job, path, **flags)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    kills, rows = int(sys.argv[1]) if sys.argv[1:] else 50, []
    for (search, flags), (name, rule) in itertools.product(SEARCHES.items(), SCHEDULERS.items()):
        runs, differing = differences(replace(JOB, scheduler=rule), flags, kills)
        rows.append(f"{search:8}{name:10}{kills} kills in {runs} runs; {differing} ended otherwise")
    print("\n".join(rows))
