"""The memory cap, trials out of memory, trials that break CUDA, and a swept program."""

import sys
from pathlib import Path

import torch

from benchmarks.gpu.bench import completed
from papertune import Job, Metric, Options
from papertune.adapters.program.job import SweepOptions, sweep_job

PROGRAM = Path(__file__).with_name("holds_memory.py")


def _job(objective, **space):
    metrics = [Metric("loss", "min", percent=False)]
    return Job(
        name="faults",
        version="1",
        space=space,
        objective=objective,
        metrics=metrics,
        confirm=0,
        shared=["."],
    )


def takes_memory(trial):
    """The more, the better."""
    total = torch.cuda.mem_get_info()[1] if trial.device == "cuda" else 1000
    torch.ones(int(trial.params["part"] * total), dtype=torch.uint8, device=trial.device)
    return {"loss": -trial.params["part"]}


def check_memory(bench):
    job = _job(takes_memory, part=[0.01, 0.2, 0.35, 0.7, 1.5])
    run, records = bench.run("memory", job, Options(gpus_per_trial=0.25))
    by_part = {record.params["part"]: record for record in records}
    shares = {part: by_part[part].gpu.share for part in (0.01, 0.2, 0.35)}
    yield bench.verdict(
        "the memory cap",
        shares == {0.01: 0.25, 0.2: 0.25, 0.35: 0.5},
        f"by the part of the card that it takes, each trial's share: {shares}",
    )
    failed = [part for part, record in by_part.items() if record.status == "failed"]
    yield bench.verdict(
        "a trial out of memory",
        run.best() == {"part": 0.7} and failed == [1.5],
        f"the winner took {run.best()['part']} of the card; those that failed, {failed}",
    )


def may_break_cuda(trial):
    place = 99 if trial.params["x"] % 2 else 0
    values = torch.ones(2, device=trial.device)
    return {"loss": values[torch.tensor([place], device=trial.device)].item()}


def check_broken_cuda(bench):
    job = _job(may_break_cuda, x=range(4 if bench.is_rehearsal else 8))
    records = bench.run("broken", job, Options(gpus_per_trial=0.25, concurrency=1))[1]
    order = "".join("x" if r.status == "failed" else "." for r in records)
    yield bench.verdict(
        "a trial that breaks CUDA",
        "x." in order and all((r.status == "failed") == r.params["x"] % 2 for r in records),
        f"on one worker, with x for a failure: {order}; only those with a bad index may fail",
    )


def check_sweep(bench):
    """Each program takes 0.4 of the card, so four at once cannot fit."""
    trials = 2 if bench.is_rehearsal else 8
    for share in (0.25, "auto"):
        values = ",".join(map(str, range(trials)))
        flags = {"confirm": 0, "gpus_per_trial": share, "cpus_per_trial": 0.5}
        options = SweepOptions(metric=["loss:min"], set=[f"x={values}"], **flags)
        job = sweep_job(options, [sys.executable, str(PROGRAM), "{x}"])[0]
        run, records = bench.run(f"sweep-{share}", job, Options(shared=["."], **flags))
        uses = [record.gpu for record in completed(records)]
        reruns, peak = sum(use.reruns for use in uses), max(use.card_peak or 0 for use in uses)
        found = run.summary().get("gpu_sharing", {}).get("on_a_card")
        yield bench.verdict(
            f"a sweep at {share}",
            peak >= 0.4 and (found in (1, 2) if share == "auto" else reruns > 0),
            f"all {trials} completed, after {reruns} reruns; nvidia-smi saw {peak:.0%} in use"
            + (f"; {found} on a card" if found else ""),
        )
