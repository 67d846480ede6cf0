"""Small searches that every release with their features can run. Never change one: add another."""

import random

from papertune import Choice, Job, Metric, Real, Space
from papertune.adapters.program.job import SweepOptions, sweep_job


def bowl(trial):
    """Least at x = 3.3, or 1.3 for task b. The seed's noise can swap neighbours."""
    x = float(trial.params["x"])
    best = 1.3 if trial.params.get("task") == "b" else 3.3
    loss = (x - best) ** 2 + random.Random(f"{x} {trial.seed}").random()
    trial.checkpoint_dir.mkdir(parents=True, exist_ok=True)
    (trial.checkpoint_dir / "model").write_text(f"{x}\n")
    return {"loss": round(loss, 4), "size": x}


def descent(trial):
    loss = bowl(trial)["loss"]
    for epoch in range(1, trial.epochs + 1):
        trial.report(epoch, {"loss": round(loss + 1 / epoch, 4)})


def on_a_fold(trial):
    """Later folds are harder."""
    scores = bowl(trial)
    noise = random.Random(f"{trial.params['x']} {trial.fold}").random()
    return scores | {"loss": round(scores["loss"] + trial.fold + noise, 4)}


def job_of(case, **changes):
    """Its scores are generated, and mean nothing."""
    x = Real([1, 2, 3, 4, 5])
    fields = {
        "grid": {
            "space": Space({"task": Choice(["a", "b"]), "x": x}, group_by=["task"]),
            "objective": descent,
            "epochs": 3,
        },
        "refine": {"space": Space({"x": Real([0, 1, 2])}), "search": "refine"},
        "optuna": {"objective": descent, "epochs": 3, "search": "optuna", "trials": 6},
        "random": {"search": "random", "trials": 5},
        "finalists": {"space": Space({"x": Real([2.8, 3, 3.2, 3.4, 3.6])}), "finalists": 3},
        "front": {"space": Space({"x": x}), "pareto": ["loss", "size"]},
        "folds": {"space": Space({"x": Real([3, 4, 8, 9])}), "objective": on_a_fold, "folds": 4},
        "budget": {"space": Space({"x": x}), "budget": "4x"},
    }[case]
    names = ["loss"] if "epochs" in fields else ["loss", "size"]
    usual = {
        "name": case,
        "space": Space({"x": Real([0, 6], continuous=True)}),
        "objective": bowl,
        "metrics": [Metric(name, "min", percent=False) for name in names],
        "search": "grid",
        "confirm": 1,
    }
    return Job(**usual | fields | changes)


SWEEP_FLAGS = {"set": ["x=1,2,3,4,5"], "metric": ["loss:min"], "epochs": 3, "confirm": 1}
SWEEP_COMMAND = ["sh", "train.sh", "{x}", "{epochs}", "{seed}", "{out}"]


def command_of(case, **changes):
    """Its job and its flags."""
    if case == "sweep":
        return sweep_job(SweepOptions(**SWEEP_FLAGS), SWEEP_COMMAND)[0], {"epochs": 3}
    return job_of(case, **changes), {}


INTERRUPTED_AFTER = {
    "grid": 6,
    "refine": 4,
    "optuna": 3,
    "random": 3,
    "finalists": 7,
    "front": 3,
    "sweep": 3,
    "folds": 5,
    "budget": 2,
}
"""Trials. Format 1 has the first three cases, and format 2 the first seven."""
