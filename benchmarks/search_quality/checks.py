"""Three smaller questions: finalists, recorded curves, and how long a suggestion takes."""

import random
import statistics
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import papertune
from benchmarks.search_quality.ours import job_for, running
from benchmarks.search_quality.problems import problem
from benchmarks.search_quality.searches import REPORTED_ON, seed_of
from benchmarks.search_quality.summary import shown, table
from papertune.runner.in_process import InProcessBackend
from papertune.search.queue import TrialQueue
from papertune.search.resolve import resolve
from papertune.search.schedulers.stopping import EarlyStopping, PlainRungs
from papertune.spec.schedule import Schedule
from papertune.spec.seeds import finalist_seeds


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


def meter_replay(orders: int = 100):
    """Each rule on the full curves of a recorded grid, in random orders of arrival."""
    run = papertune.open_run(Path(__file__).parents[2] / "docs/results/records/meter-replay")
    group, recorded = run._plan.groups[0], run._snapshot.manifest.schedule
    records = [config.finished[0] for config in group.configs]
    rows = []
    for scheduler in ("asha", "adaptive"):
        schedule = Schedule(recorded.epochs, scheduler, recorded.grace)
        kept, spent = 0, 0
        for order in range(orders):
            stopping = EarlyStopping(schedule, [group], [], PlainRungs)
            for record in random.Random(order).sample(records, len(records)):
                for epochs in range(1, len(record.curve) + 1):
                    so_far = replace(record, curve=record.curve[:epochs])
                    if stopping.stops(so_far):
                        break
                stopping.note_end(so_far)
                spent += epochs
                kept += record.params == group.winner.params and epochs == len(record.curve)
        share = spent / orders / sum(len(record.curve) for record in records)
        rows.append([scheduler, f"{kept} of {orders}", f"{share:.0%}"])
    return table(["rule", "winner kept", "epochs used"], rows)


def suggestion_seconds():
    """The queue's time for a suggestion, in a search of LCBench that goes on to 1,020 trials."""
    solved, rows = problem("lcbench", REPORTED_ON["lcbench"][0]), []
    for sampler in ("auto", "gp", "tpe"):
        flags = papertune.Options(trials=1020, sampler=sampler)
        queue, seconds = TrialQueue(resolve(job_for(solved), flags).manifest, {}, []), []
        for _ in range(1020):
            started = time.perf_counter()
            task = queue.take()
            seconds.append(time.perf_counter() - started)
            queue.finish(_completed(task, solved))
        late = statistics.median(seconds[1000:])
        rows.append([sampler, f"{late:.3f}", f"{max(seconds[1:]):.3f}", f"{seconds[0]:.2f}"])
    return table(["sampler", "after 1,000 trials (s)", "the slowest", "the first"], rows)


def _completed(task, solved):
    curve = [{"epoch": at, "cost": cost} for at, cost in enumerate(solved.curve(task.params), 1)]
    best = min(point["cost"] for point in curve)
    return replace(task.record("completed"), metrics={"cost": best}, curve=curve)
