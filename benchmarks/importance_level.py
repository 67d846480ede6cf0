"""How often the importance test names a parameter that has no effect, by kind of search.

python -m benchmarks.importance_level [SEARCHES]

Each search is of a generated function, with or without noise, through the real runner without Ray.
Its first so many trials stand for a shorter search. "Unguarded" is the test as a random search
gets it.
"""

import contextlib
import math
import random
import sys
import tempfile
from dataclasses import replace

import numpy as np

from benchmarks.search_quality.ours import running
from papertune import Job, Metric, Real, open_run
from papertune.report.findings.parameters import importance_in
from papertune.runner.in_process import InProcessBackend
from papertune.stats.importance import importances

FUNCTIONS = [  # each with the parameters that it depends on
    (lambda p: (p["x"] - 0.3) ** 2, "x"),
    (lambda p: (p["x"] - 0.3) ** 2 + abs(p["y"] - 0.7) / 2, "xy"),
    (lambda p: p["x"] + 0.3 * p["y"], "xy"),
    (lambda p: (p["x"] - p["y"]) ** 2 + p["x"] / 5, "xy"),
    (lambda p: math.sin(5 * p["x"]) + p["y"] ** 2, "xy"),
]
SEARCHES = {
    "random": ({"search": "random"}, (12, 20, 30, 60)),
    "tpe": ({"search": "optuna", "sampler": "tpe"}, (12, 20, 30, 60)),
    "gp": ({"search": "optuna", "sampler": "gp"}, (12, 20, 30, 60)),
}
FIRST = 1000  # the searches before it chose the guard on the Gaussian process


def searched(number, flags):
    """The run, with three parameters or six; and the names of those that have no effect."""
    (function, causes), noise = FUNCTIONS[number % 5], (0, 0.02)[number // 5 % 2]
    names = "xyabcd"[: (3, 6)[number // 10 % 2]]

    def objective(trial):
        luck = random.Random(f"{number} {trial.params}").gauss(0, noise)
        return {"loss": function(trial.params) + luck}

    space = {name: Real.between(0, 1) for name in names}
    metrics = [Metric("loss", "min", percent=False)]
    job = Job(name="f", space=space, objective=objective, metrics=metrics, confirm=0, version="1")
    with running(job, InProcessBackend(), flags | {"search_seed": number}) as folder:
        return open_run(folder)._snapshot, set(names) - set(causes)


def outcomes(number, flags, sizes):
    """For each size: whether the report names an idle parameter, or x; and the unguarded test."""
    run, idle = searched(number, flags | {"trials": max(sizes)})
    for size in sizes:
        group = replace(run.plan.groups[0], configs=run.plan.groups[0].configs[:size])
        reported = importance_in(run, group)
        named = {name for name, share in reported.shares.items() if share} if reported else set()
        points = [config.params for config in group.configs]
        unguarded = importances(points, list(map(group.score, group.configs)), list(points[0]))
        yield bool(named & idle), "x" in named, any(unguarded[name] for name in idle)


def main(searches=100):
    numbers = range(FIRST, FIRST + searches)
    for name, (flags, sizes) in SEARCHES.items():
        found = np.mean([list(outcomes(number, flags, sizes)) for number in numbers], axis=0)
        for size, (false, true, unguarded) in zip(sizes, found, strict=True):
            rates = f"an idle one {false:.1%} (unguarded {unguarded:.1%}), x {true:.0%}"
            print(f"{name}, {size} trials: names {rates}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as empty, contextlib.chdir(empty):  # nothing to mirror
        main(*map(int, sys.argv[1:]))
