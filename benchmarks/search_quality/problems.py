"""The tasks: each turns a configuration into a validation curve, lower for better.

LCBench and TaskSet are read from $PAPERTUNE_DATA/benchmarks (`papertune data fetch benchmarks`).
"""

import json
import math
import os
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

SAMPLE = 2000
"""Random configurations from which a task's median and best are taken."""


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool = False
    whole: bool = False

    def at(self, share):
        if self.log:
            value = self.low * (self.high / self.low) ** share
        else:
            value = self.low + share * (self.high - self.low)
        return round(value) if self.whole else float(value)

    def share_of(self, value):
        if self.log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


class Problem:
    """`space` has a Range or a list for each parameter. A score is the best of a whole curve."""

    space: dict
    epochs: int

    def curves(self, configurations, seed=0):
        """An array of (configurations, epochs)."""
        raise NotImplementedError

    def curve(self, params, seed=0):
        return self.curves([params], seed)[0].tolist()

    def worth(self, params):
        """What a winner is judged by."""
        return min(self.curve(params))

    def draw(self, generator):
        return {
            name: axis.at(generator.random())
            if isinstance(axis, Range)
            else axis[generator.integers(len(axis))]
            for name, axis in self.space.items()
        }

    @cached_property
    def sample_scores(self):
        generator = np.random.default_rng(0)
        return self.curves([self.draw(generator) for _ in range(SAMPLE)]).min(axis=1)


class LCBench(Problem):
    """YAHPO Gym's neural surrogate of MLPs trained on OpenML tasks."""

    epochs = 52
    space = {  # noqa: RUF012
        "batch_size": Range(16, 512, log=True, whole=True),
        "learning_rate": Range(1e-4, 0.1, log=True),
        "momentum": Range(0.1, 0.99),
        "weight_decay": Range(1e-5, 0.1),
        "num_layers": Range(1, 5, whole=True),
        "max_units": Range(64, 1024, log=True, whole=True),
        "max_dropout": Range(0.0, 1.0),
    }

    def __init__(self, name):
        import onnxruntime

        folder = data_folder() / "lcbench"
        self._task = json.loads((folder / "encoding.json").read_text())["OpenML_task_id"][name]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._model = onnxruntime.InferenceSession(folder / "model.onnx", options)

    def curves(self, configurations, seed=0):
        rows = np.array(
            [
                [epoch, *(params[name] for name in self.space)]
                for params in configurations
                for epoch in range(1, self.epochs + 1)
            ],
            dtype=np.float32,
        )
        task = np.full((len(rows), 1), self._task, dtype=np.int32)
        outputs = self._model.run(None, {"x_cat": task, "x_cont": rows})[0]
        return 100 - outputs[:, 1].astype(float).reshape(-1, self.epochs)


class TaskSet(Problem):
    """Extra trees fitted to 1,000 real runs of Adam on a text classifier; losses capped at 1."""

    epochs = 50
    space = {  # noqa: RUF012
        "learning_rate": Range(1e-8, 10, log=True),
        "one_less_beta1": Range(1e-4, 1, log=True),
        "one_less_beta2": Range(1e-6, 1, log=True),
        "epsilon": Range(1e-10, 1e3, log=True),
        "l1": Range(1e-8, 10, log=True),
        "l2": Range(1e-8, 10, log=True),
        "linear_decay": Range(1e-7, 1e-4, log=True),
        "exponential_decay": Range(1e-6, 1e-3, log=True),
    }

    def __init__(self, name):
        from sklearn.ensemble import ExtraTreesRegressor

        settings, losses = self.runs(name)
        forest = ExtraTreesRegressor(20, min_samples_leaf=2, random_state=0)
        self._trees = [each.tree_ for each in forest.fit(self._logs(settings), losses).estimators_]

    @staticmethod
    def runs(name):
        runs = json.loads((data_folder() / "taskset" / f"{name}.json").read_text())
        settings = [
            run["hp"] | {f"one_less_{beta}": 1 - run["hp"][beta] for beta in ("beta1", "beta2")}
            for run in runs
        ]
        return settings, np.fmin([run["valid"]["loss"][1:] for run in runs], 1)  # NaN counts as 1

    def curves(self, configurations, seed=0):
        logs = self._logs(configurations)
        return np.mean([tree.predict(logs)[:, :, 0] for tree in self._trees], axis=0)

    def _logs(self, configurations):
        values = [[params[name] for name in self.space] for params in configurations]
        return np.log(values).astype(np.float32)


class SlowStarters(Problem):
    """Generated curves. The best configurations are in the bottom half for a fifth of the epochs.

    The final loss is a bowl around a seeded optimum. The name, such as "10-0", gives the
    percentage of the space that starts slowly, and the seed. The others rank early as they do
    late, so the smaller the percentage, the more an early rung seems to be trustworthy.
    """

    epochs = 50
    space = {f"x{number}": Range(0.0, 1.0) for number in range(5)}  # noqa: RUF012

    def __init__(self, name):
        percentage, seed = map(int, name.split("-"))
        generator = np.random.default_rng(seed)
        self._optimum = generator.uniform(0.1, 0.9, len(self.space))
        self._weights = generator.permutation([4, 2, 1, 0.5, 0.1])
        finals = self._finals(generator.random((SAMPLE, len(self.space))))
        self._slow_below = np.percentile(finals, percentage)

    def curves(self, configurations, seed=0):
        points = np.array([[params[name] for name in self.space] for params in configurations])
        finals = self._finals(points)[:, None]
        epochs = np.arange(1, self.epochs + 1)
        usual = finals + (1 - finals) * np.exp(-epochs / 6)
        waking = np.clip((epochs - self.epochs / 5) / 3, 0, 1)
        slow = waking * usual + (1 - waking) * (1 - 0.002 * epochs)
        curves = np.where(finals < self._slow_below, slow, usual)
        ripples = np.sin(1e4 * points.sum(axis=1, keepdims=True) * np.sqrt(epochs))
        return curves + 0.003 * ripples

    def _finals(self, points):
        return 0.1 + 0.5 * np.tanh((points - self._optimum) ** 2 @ self._weights)


class Tabulated(Problem):
    """A whole grid of final scores on several real seeds, from simple-hpo-bench."""

    epochs = 1

    def __init__(self, benchmark, sign):
        self.space = benchmark.search_space
        self._table, self._metric = benchmark._dataset, benchmark.metric_names[0]
        self._sign = sign

    def by_seed(self, params):
        key = "".join(str(values.index(params[name])) for name, values in self.space.items())
        return [self._sign * score for score in self._table[key][self._metric]]

    def worth(self, params):
        """The mean over the seeds that the search has not seen."""
        return float(np.mean(self.by_seed(params)[1:]))

    def curves(self, configurations, seed=0):
        scores = map(self.by_seed, configurations)
        return np.array([[each[seed % len(each)]] for each in scores])

    @cached_property
    def sample_scores(self):
        """Every configuration's mean over its seeds."""
        return np.array([self._sign * np.mean(row[self._metric]) for row in self._table.values()])


@cache
def problem(family, name):
    if family in ("fcnet", "hpobench"):
        from hpo_benchmarks import HPOBench, HPOLib

        return Tabulated(HPOLib(name), 1) if family == "fcnet" else Tabulated(HPOBench(name), -1)
    return {"lcbench": LCBench, "taskset": TaskSet, "slow": SlowStarters}[family](name)


def data_folder():
    return Path(os.environ["PAPERTUNE_DATA"], "benchmarks")
