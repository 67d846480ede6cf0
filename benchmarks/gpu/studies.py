"""Each neural study at a quarter share: its scores, their repeatability, and `predict` on a CPU."""

import os
import statistics
import subprocess
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from benchmarks.gpu.bench import completed
from papertune.spec.metrics import selecting_metric

DOCS = Path(__file__).parents[2] / "docs"
POSTS, DIALOGUES = DOCS / "results/outside-posts.txt", DOCS / "examples/dialogues.json"
VERSE = "قِفا نَبكِ مِن ذِكرى حَبيبٍ وَمَنزِلِ # بِسِقطِ اللِوى بَينَ الدَخولِ فَحَومَلِ\n"
METER_CELL = [
    *("diacritics=false", "trimming=false", "encoding=one-hot", "cell=bilstm"),
    *("layers=2", "size=50", "weighting=false"),
]
WINDOW_CELL = {"search": "random", "trials": 1}
BEST = {"recipe": "best", "trials": 1}

# The job's script, the flags that leave it one configuration, its sample, and a file to predict.
STUDIES = {
    "meter": ("meter_grid", {"set": METER_CELL}, 20_000, None),
    "meter-best": ("meter_grid", BEST, 10_000, None),
    "wnut": ("wnut_search", {"trials": 1, "set": ["syntax=none"]}, 2000, POSTS),
    "wnut-best": ("wnut_search", BEST, 1000, POSTS),
    "wnut-tuned": ("wnut_search", BEST | {"set": ["tuned_layers=1"]}, 1000, POSTS),
    "conll": ("conll_grid", WINDOW_CELL, 4000, POSTS),
    "conll-best": ("conll_grid", BEST, 1000, POSTS),
    "dstc": ("dstc_search", {"trials": 1}, 400, DIALOGUES),
    "dstc-best": ("dstc_search", BEST, 400, DIALOGUES),
}
STANDARD_ERRORS = 4
LEAST_TOLERANCE = 0.005


def check_study(name, bench):
    script, flags, limit, inputs = STUDIES[name]
    module = import_module(f"tune_jobs.{script}")
    size = {"limit": limit, "epochs": 4, "seeds": 4}
    if bench.is_rehearsal:
        size = {"limit": limit // 50, "epochs": 1, "seeds": 2, "debug": True}
    if bench.encoder and inputs == POSTS and "recipe" in flags:
        flags = flags | {"encoder": bench.encoder}
    options = module.Options(confirm=0, scheduler="none", **flags, **size)

    def train(label, share):
        own = replace(options, gpus_per_trial=share, out=bench.out / f"{name}-unused")
        job = replace(module.make_job(own), evaluate={}, exhibits=[])
        run, records = bench.run(f"{name}-{label}", job, own)
        records.sort(key=lambda record: record.seed)
        return run, completed(records), selecting_metric(job.metrics, records[0].params).name

    quarter = 0 if bench.is_rehearsal else 0.25
    on_cpu = train("cpu", 0)[1]
    run, records, metric = train("gpu", quarter)
    again = train("gpu-again", quarter)[1]

    devices = ", ".join(sorted({record.device for record in records}))
    # The loss too, since a score that is still 0 on both would agree for nothing.
    for label, read in (
        (metric, lambda record: record.metrics[metric]),
        ("training loss", lambda record: record.curve[-1]["train_loss"]),
    ):
        gpu, cpu, noise = _compared(list(map(read, records)), list(map(read, on_cpu)))
        yield bench.verdict(
            f"{name}: the CPU's {label}",
            devices == "cuda" and abs(gpu - cpu) <= noise,
            f"{gpu:.4f} on {devices} and {cpu:.4f} on the CPU, where {noise:.4f} is noise",
        )
    same = sum(one.curve == other.curve for one, other in zip(records, again, strict=True))
    detail = f"{same} of {len(records)} seeds gave the same curve twice"
    yield bench.result(f"{name}: repeatability", "measured", detail)
    predictions = _predict_on_cpu(run, inputs or _verse_file(bench))
    yield bench.verdict(f"{name}: predict on a CPU", predictions > 0, f"{predictions} predictions")


def _compared(ones, others):
    """Their means, and the difference that the seeds could explain."""
    error = ((statistics.variance(ones) + statistics.variance(others)) / len(ones)) ** 0.5
    noise = max(STANDARD_ERRORS * error, LEAST_TOLERANCE)
    return statistics.fmean(ones), statistics.fmean(others), noise


def _verse_file(bench):
    (bench.out / "verse.txt").write_text(VERSE)
    return bench.out / "verse.txt"


def _predict_on_cpu(run, inputs):
    command = [sys.executable, Path(sys.executable).with_name("papertune"), "predict"]
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    printed = subprocess.check_output([*command, run.path, inputs], env=hidden, text=True)
    return printed.count('"prediction"')
