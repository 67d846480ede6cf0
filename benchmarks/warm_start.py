"""What `--start-from` gains from related tasks, and what a misleading start costs.

python -m benchmarks.warm_start FILE

Each search is the default one, through the real runner, on the surrogates of search_quality. It
adds a line to the file, and one that is there is not run again. All starts share a search's seed.
"""

import csv
import json
import random
import shutil
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import tyro

from benchmarks.search_quality.ours import ClockBackend, history_of, job_for, running
from benchmarks.search_quality.problems import problem
from benchmarks.search_quality.searches import CHOSEN_ON, REPORTED_ON, read_searches, seed_of
from benchmarks.search_quality.summary import Results, shown, table

OPEN_ENDED = 1000
EARLIER = {"short": {"trials": 20}, "long": {"trials": OPEN_ENDED}}
RUNS_OF_A_TASK = 2
STARTS = {  # each with the trainings that its searches get, and its name
    "cold": (20, "none"),
    "short": (5, "five runs of 20 trials"),
    "long": (5, "five runs of 20 trainings"),
    "misleading": (20, "the worst 3 of 200 random configurations"),
}


def earlier_run(scratch, length, family, task, number):
    """A real run folder, made once."""
    kept = scratch / f"{length}-{task}-{number}"
    if not kept.exists():
        solved, flags = problem(family, task), {"search_seed": seed_of(task, f"earlier {number}")}
        backend = ClockBackend(solved, 1, trainings=20)
        with running(job_for(solved), backend, flags | EARLIER[length]) as folder:
            shutil.copytree(folder, kept)
    return kept


def related_runs(scratch, length, family, task, seed):
    """On five other tasks of the family, drawn afresh for each search."""
    generator = random.Random(seed)
    others = [other for other in (*CHOSEN_ON[family], *REPORTED_ON[family]) if other != task]
    return [
        earlier_run(scratch, length, family, other, generator.randrange(RUNS_OF_A_TASK))
        for other in generator.sample(others, 5)
    ]


def misleading_table(scratch, solved, seed):
    """Its scores have the wrong sign."""
    generator = np.random.default_rng(seed)
    configs = [solved.draw(generator) for _ in range(200)]
    with (path := scratch / "misleading.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*solved.space, "cost"])
        for params, curve in zip(configs, solved.curves(configs), strict=True):
            writer.writerow([*params.values(), -curve.min()])
    return path


def leaders(scratch, start, family, task, search):
    """The trainings spent and the leader's score, each time that it changes."""
    solved, seed, sources = problem(family, task), seed_of(task, search), []
    if start in EARLIER:
        sources = related_runs(scratch, start, family, task, seed)
    elif start == "misleading":
        sources = [misleading_table(scratch, solved, seed)]
    flags = {"search_seed": seed, "trials": OPEN_ENDED, "start_from": list(map(str, sources))}
    found = []
    for spent, _, score in history_of(solved, flags, trainings=STARTS[start][0]):
        if score is not None and (not found or score < found[-1][1]):
            found.append([round(spent / solved.epochs, 3), round(score, 6)])
    return found


def ratio(regrets, cold):
    """Of the means, with a 95% interval from resampling each task's pairs of searches."""
    pairs, generator = np.stack([regrets, cold], axis=-1), np.random.default_rng(0)
    means = np.sum([generator.choice(task, (2000, len(task))).mean(axis=1) for task in pairs], 0)
    low, high = np.percentile(means[:, 0] / means[:, 1], [2.5, 97.5])
    return f"{np.mean(regrets) / np.mean(cold):.2f} ({low:.2f} to {high:.2f})"


def main(
    file: Path, /, families: tuple[str, ...] = ("lcbench", "taskset"), searches: int = 8
) -> None:
    keys = ("search", "policy", "family", "task")
    done = {tuple(row[key] for key in keys) for row in read_searches(file)}
    tasks = [(family, task) for family in families for task in REPORTED_ON[family]]
    with tempfile.TemporaryDirectory() as scratch:
        for search, (family, task), start in product(range(searches), tasks, STARTS):
            if (values := (search, start, family, task)) not in done:
                found = leaders(Path(scratch), start, family, task, search)
                row = dict(zip(keys, values, strict=True)) | {"workers": 1, "leaders": found}
                with file.open("a") as lines:
                    lines.write(json.dumps(row) + "\n")
    results, rows = Results([row for row in read_searches(file) if row["search"] < searches]), []
    for family, start in product(families, [*EARLIER, "misleading"]):
        trainings, name = STARTS[start]
        cold, warm = (results.by_task(each, family, trainings) for each in ("cold", start))
        rows.append([family, name, trainings, shown(cold), shown(warm), ratio(warm, cold)])
    print(table(["family", "start", "trainings", "regret without", "with", "ratio"], rows))


if __name__ == "__main__":
    tyro.cli(main)
