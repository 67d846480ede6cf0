"""Three smaller questions: finalists, the survival of the best, and the time for a decision."""

import time
from pathlib import Path

import numpy as np
from scipy.stats import binomtest

import papertune
from benchmarks.search_quality.ours import history_of, job_for, running
from benchmarks.search_quality.problems import Problem, problem
from benchmarks.search_quality.searches import REPORTED_ON, seed_of
from benchmarks.search_quality.summary import FAMILIES, shown, table
from benchmarks.search_quality.tables import TABLES, runs_of
from papertune.runner.in_process import InProcessBackend
from papertune.search.schedulers.adaptive import Adaptive
from papertune.spec.schedule import default_grace
from papertune.spec.scheduler import SearchView, TrialView
from papertune.spec.seeds import finalist_seeds
from papertune.spec.spaces.space import Space


def finalists(searches: int = 25, trainings: int = 50, count: int = 5):
    """On HPOBench, with as many trainings either way, judged on the seeds that neither has used."""
    used = len(finalist_seeds(1))
    ways = [{"trials": trainings}, {"trials": trainings - count * (used - 1), "finalists": count}]
    regrets = []
    for task in REPORTED_ON["hpobench"]:
        solved = problem("hpobench", task)
        best, median = min(solved.sample_scores), np.median(solved.sample_scores)
        regrets.append([])
        for search in range(searches):
            scores = []
            for flags in ways:
                seeded = flags | {"search_seed": seed_of(task, search)}
                with running(job_for(solved), InProcessBackend(), seeded) as folder:
                    scores.append(np.mean(solved.by_seed(papertune.open_run(folder).best())[used:]))
            regrets[-1].append((np.array(scores) - best) / (median - best))
    without, with_them = np.moveaxis(regrets, 2, 0)
    headings = [
        f"{trainings} trials",
        f"{ways[1]['trials']} trials, {count} finalists",
        "difference",
    ]
    return table(headings, [[shown(without), shown(with_them), shown(with_them - without)]])


class Grid(Problem):
    """A cell for each recorded curve. Its parameter says nothing about it."""

    def __init__(self, costs):
        self._costs, self.epochs = costs, costs.shape[1]
        self.space = {"cell": list(range(len(costs)))}

    def curves(self, configurations, seed=0):
        return self._costs[[params["cell"] for params in configurations]]


def survival(
    orders: int = 100,
    cells: int = 40,
    families: tuple[str, ...] = (*TABLES, "meter"),
    schedulers: tuple[str, ...] = ("adaptive", "asha"),
    search: str = "grid",
):
    """Each order is of a new sample of a table's runs; or of all those of `meter-replay`."""
    rows = []
    for family in families:
        if family == "meter":
            tables = [_meter_costs()]
        else:
            tables = [runs_of(family, task).costs for task in REPORTED_ON[family]]
        for scheduler in schedulers:
            flags = {"search": search, "scheduler": scheduler}
            outcomes = [
                survives(tables[order % len(tables)], cells, order, flags)
                for order in range(orders)
            ]
            kept, spent, whole = np.sum(outcomes, axis=0)
            low, high = binomtest(kept, orders).proportion_ci()
            share = f"{kept / orders:.0%} ({low:.0%} to {high:.0%})"
            rows.append([FAMILIES[family], f"`{scheduler}`", share, f"{1 - spent / whole:.0%}"])
    return table(["curves", "rule", "best kept", "epochs saved"], rows)


def survives(runs, cells, order, flags):
    """Whether the best finished, the epochs spent, and those that no stopping would spend."""
    costs = np.random.default_rng(order).permutation(runs)[:cells]
    size = {} if flags["search"] == "grid" else {"trials": len(costs)}
    history = history_of(Grid(costs), flags | size | {"search_seed": order})
    best = np.nanmin(costs.min(axis=1))
    whole = np.minimum(np.isfinite(costs).sum(axis=1) + 1, costs.shape[1]).sum()
    return any(score == best for _, _, score in history), history[-1][0], whole


def _meter_costs():
    run = papertune.open_run(Path(__file__).parents[2] / "docs/results/records/meter-replay")
    group = run._plan.groups[0]
    curves = [config.finished[0].curve for config in group.configs]
    return np.array([[group.metric.cost(p[group.metric.name]) for p in c] for c in curves])


def decision_seconds(trials: int = 2000):
    """CPU time, with generated curves. Every second trial has completed, and the rest stopped."""
    generator, rows = np.random.default_rng(0), []
    for epochs in (50, 1000):
        schedule = Adaptive.schedule_of(epochs, default_grace(epochs))
        search = SearchView(trials=[], space=Space({"x": [0]}), epochs=epochs, waiting=1)
        for number in range(trials):
            last = generator.choice(schedule.rungs) if number % 2 else epochs
            costs = generator.random() + generator.random(last) / np.arange(1, last + 1)
            trial = TrialView(
                trial_id=str(number), params={}, costs=dict(enumerate(costs.tolist(), 1))
            )
            trial.state = "completed" if last == epochs else "stopped"
            search.trials.append(trial)
        rule, late = Adaptive(schedule), [t for t in search.trials if t.epoch == schedule.grace]
        started = time.process_time()
        rule.decide(late[0], search)
        decided = time.process_time()
        rule.resume(search)
        rows.append([epochs, f"{decided - started:.3f}", f"{time.process_time() - decided:.3f}"])
    return table(["epochs", "to stop or go on (s)", "to choose a trial to resume (s)"], rows)
