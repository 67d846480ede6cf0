"""The CPU time of a suggestion, in a search that has so many results.

python -m benchmarks.suggestion_speed

The results are generated: random configurations with 50 epochs each, of which two in three were
stopped. Each sampler then makes 20 suggestions, and is told each result, with four trials pending.
A time is that of one suggestion and one result, and of telling an earlier trial again, as after a
resumption.
"""

import math
import statistics
import time
from collections import deque
from dataclasses import replace
from itertools import islice

import numpy as np

from benchmarks.search_quality.summary import table
from papertune import Job, Metric, Options, Real
from papertune.search.configuration import Configuration
from papertune.search.plan import make_plan
from papertune.search.resolve import resolve
from papertune.search.samplers.optuna_study import Suggester
from papertune.search.task import Task
from papertune.spec.seeds import Slot
from papertune.spec.spaces.draws import distinct_draws

EPOCHS, PENDING, SUGGESTIONS = 50, 4, 20
CASES = [  # the sampler, the results, the parameters
    ("auto", 175, 7),
    ("auto", 175, 30),
    ("auto", 2000, 7),
    ("auto", 2000, 30),
    ("gp", 2000, 7),
    ("gp", 2000, 30),
]


def result_of(params, generator):
    final = sum((value - 0.3) ** 2 for value in params.values())
    last = int(generator.choice([2, 4, 13, 28, EPOCHS, EPOCHS]))
    curve = [{"epoch": at, "cost": final + math.exp(-at / 9)} for at in range(1, last + 1)]
    status = "completed" if last == EPOCHS else "stopped_early"
    record = Task(params, Slot(0), "search", "search").record(status)
    record = replace(record, metrics={"cost": curve[-1]["cost"]}, curve=curve)
    return Configuration(params, "search", {record.slot: record})


def seconds(sampler, results, parameters):
    """To take in the results, as a continued run does once; and then for each suggestion."""
    space = {f"x{number}": Real.between(0, 1) for number in range(parameters)}
    metrics = [Metric("cost", "min", percent=False)]
    job = Job(name="speed", space=space, objective=lambda _: None, metrics=metrics, epochs=EPOCHS)
    manifest = resolve(job, Options(sampler=sampler, trials=results + SUGGESTIONS)).manifest
    generator, draws = np.random.default_rng(0), distinct_draws(job.space, 1, set())
    configs = [result_of(params, generator) for params in islice(draws, results)]
    group = replace(make_plan(manifest, {}, []).groups[0], configs=configs)
    started, pending = time.process_time(), deque()
    suggester = Suggester(group, [], manifest)
    yield time.process_time() - started
    for earlier in configs[:SUGGESTIONS]:
        started = time.process_time()
        pending.append(suggester.suggest().params)
        if len(pending) > PENDING:
            suggester.tell(result_of(pending.popleft(), generator))
        suggester.tell(earlier)
        yield time.process_time() - started


if __name__ == "__main__":
    list(seconds("gp", 5, 2))  # the imports
    rows = []
    for case in CASES:
        start, *times = seconds(*case)
        rows.append([*case, *(f"{t:.2f}" for t in (statistics.median(times), max(times), start))])
    headings = ["`--sampler`", "results", "parameters", "median (s)", "slowest", "to continue"]
    print(table(headings, rows))
