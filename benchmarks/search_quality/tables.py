"""Tables of real training runs. A configuration gets the curve of the nearest run.

Each search sees its own seeded half of the runs, so that the optimum and the centre move.
"""

import json
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from benchmarks.search_quality.problems import LCBench, Problem, Range, TaskSet, data_folder

STEPS = 50


@dataclass(frozen=True)
class Runs:
    """`costs` is (runs, STEPS), with NaN from where a run diverged."""

    space: dict
    settings: list
    costs: np.ndarray

    def only(self, places):
        return Runs(self.space, [self.settings[place] for place in places], self.costs[places])


class Table(Problem):
    epochs = STEPS

    def __init__(self, runs, seed):
        order = np.random.default_rng(seed).permutation(len(runs.costs))
        self.runs, self.space = runs.only(order[: len(order) // 2]), runs.space
        self._points = self.points(self.runs.settings)
        self.sample_scores = np.nan_to_num(self.runs.costs.min(axis=1), nan=np.inf)

    def curves(self, configurations, seed=0):
        offsets = self.points(configurations)[:, None] - self._points
        return self.runs.costs[np.square(offsets).sum(axis=2).argmin(axis=1)]

    def points(self, configurations):
        def share(axis, value):
            if isinstance(axis, Range):
                return axis.share_of(value)
            return axis.index(value) / (len(axis) - 1)

        axes = self.space.items()
        return np.array([[share(a, params[name]) for name, a in axes] for params in configurations])


def alexnet(part):
    """Top-1 error on ImageNet. The rate rises to its peak, and then falls to zero."""
    space = {
        "epochs": Range(20, 100, whole=True),
        "batch_size": [128, 256, 512, 1024],
        "lr": Range(5e-3, 50, log=True),
        "warm_up": Range(0.0, 0.8),
        "momentum": Range(0.7, 1.0),
        "weight_decay": Range(1e-6, 1e-3, log=True),
        "label_smoothing": Range(0.0, 0.5),
    }
    runs = _lines("alexnet_tuning.results.jsonl")
    settings = [run | {"warm_up": run["lr_peak_epoch"] / run["epochs"]} for run in runs]
    costs = [
        _on_steps([1 - point["top_1"] for point in run["learning_curve"]], run["epochs"])
        for run in runs
    ]
    return _part(Runs(space, settings, np.array(costs)), part)


def mlp(part):
    """Validation cross-entropy of LCBench's real runs on one task, under a cosine schedule."""
    folder = data_folder() / "real"
    space = LCBench.space | {
        "num_layers": Range(1, 4, whole=True),
        "momentum": Range(0.1, 0.99, log=True),
    }
    settings = pd.read_parquet(folder / "lcbench-config.parquet.gzip")
    metrics = pd.read_parquet(folder / "lcbench-metrics.parquet.gzip")
    costs = metrics["Train/val_cross_entropy"].unstack().loc[settings.index, 1:STEPS]
    return _part(Runs(space, settings.to_dict("records"), costs.to_numpy()), part)


def translation(task):
    """Log perplexity on a grid. Each run lasted until its own early stopping ended it."""
    runs = [run for run in _lines("nmt-from-scratch.jsonl") if run["task"] == task]
    settings = [run["params"] for run in runs]
    values = {name: sorted({params[name] for params in settings}) for name in settings[0]}
    costs = [_on_steps(np.log(run["perplexity"]), len(run["perplexity"])) for run in runs]
    return Runs({name: v for name, v in values.items() if len(v) > 1}, settings, np.array(costs))


def text(task):
    """The runs to which TaskSet's surrogate is fitted."""
    return Runs(TaskSet.space, *TaskSet.runs(task))


TABLES = {"alexnet": alexnet, "mlp": mlp, "translation": translation, "text": text}


@cache
def runs_of(family, task):
    return TABLES[family](task)


def _lines(name):
    return list(map(json.loads, (data_folder() / "real" / name).read_text().splitlines()))


def _on_steps(costs, epochs):
    """The latest cost at each fiftieth of the run's own schedule; NaN beyond the curve's end."""
    padded = np.concatenate([costs, np.full(epochs - len(costs), np.nan)])
    return padded[np.ceil(np.arange(1, STEPS + 1) * epochs / STEPS).astype(int) - 1]


def _part(runs, part):
    """A table of one task is cut in two, so that no run serves both design and report."""
    return runs.only(np.arange(("even", "odd").index(part), len(runs.costs), 2))
