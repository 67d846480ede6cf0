"""The CPU time of `papertune report`, beside that of other installations such as a release.

python -m benchmarks.report_speed [OTHER_PAPERTUNE ...]

It reports on three recorded runs, and on three generated ones with 20 epochs a trial: 5,000 trials
of a grid, the same of Optuna, and 200 trials of 100 parameters. The first figure is for
a folder as a job leaves it. The one in brackets is for a folder without TensorBoard's events, which
the report then writes too.
"""

import json
import math
import random
import resource
import shutil
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np

from papertune.spec.spaces.params import trial_id

RECORDS = Path(__file__).parents[1] / "docs/results/records"
EPOCHS = 20
AXES = {
    "rate": [float(f"{rate:.2g}") for rate in np.geomspace(1e-4, 1e-1, 10)],
    "width": [16 * step for step in range(1, 11)],
    "dropout": [step / 10 for step in range(10)],
    "cell": ["lstm", "gru", "<b>a_b%</b>", "</script>", "=1+1 φ"],
}


def generate_large_run(folder, search="grid"):
    points = [dict(zip(AXES, values, strict=True)) for values in product(*AXES.values())]
    return generate_run(folder, search, AXES, points)


def generate_wide_run(folder):
    """Only rate and dropout have an effect."""
    axes = AXES | {f"idle_{number}": list(range(20)) for number in range(100 - len(AXES))}
    draw = random.Random(0)
    points = [{name: draw.choice(values) for name, values in axes.items()} for _ in range(200)]
    return generate_run(folder, "optuna", axes, points)


def generate_run(folder, search, axes, points):
    """Made-up curves, in format 1, which every release reads. One trial in 50 fails."""
    kinds = {float: "real", int: "integer", str: "choice"}
    axes = {
        name: {"kind": kinds[type(values[0])], "values": values} for name, values in axes.items()
    }
    manifest = {
        "format": 1,
        "job": "large",
        "title": f"{len(points):,} generated trials",
        "space": {"axes": axes, "group_by": []},
        "usual": {},
        "metrics": [{"name": "accuracy", "goal": "max"}],
        "search": search,
        "seeds": 1,
        "confirm": 0,
        "schedule": {"epochs": EPOCHS, "scheduler": "asha", "grace": 5, "reduction": 3},
    }
    if search == "optuna":
        manifest |= {"trials": len(points), "suggested": points}
    folder.mkdir(parents=True)
    (folder / "manifest.json").write_text(json.dumps(manifest))
    noise = np.random.default_rng(0)
    starts = noise.permutation(len(points)).tolist()
    with (folder / "trials.jsonl").open("w") as file:
        for start, params in zip(starts, points, strict=True):
            top = 0.9 - 0.08 * (math.log10(params["rate"]) + 2.3) ** 2 - params["dropout"] ** 2 / 4
            curve = [
                {
                    "epoch": epoch,
                    "accuracy": top * (1 - 0.7**epoch) + noise.normal(0, 0.005),
                    "loss": 1 - top + 0.7**epoch,
                }
                for epoch in range(1, EPOCHS + 1)
            ]
            record = {"trial_id": trial_id(params, 0), "stage": "search", "seed": 0}
            record |= {"params": params, "started": 1.7e9 + start, "seconds": 1.0}
            if start % 50:
                metrics = {"accuracy": curve[-1]["accuracy"]}
                record |= {"status": "completed", "metrics": metrics, "curve": curve}
            else:
                record |= {"status": "failed", "error": "ValueError: <b>made up</b> </script>"}
            print(json.dumps(record), file=file)
    return folder


def cpu_seconds(program, run):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([program, "report", run], check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(others):
    programs = [str(Path(sys.executable).with_name("papertune")), *others]
    print("CPU seconds of", ", ".join(programs))
    with tempfile.TemporaryDirectory() as scratch:
        runs = [RECORDS / name for name in ("esn-search", "wnut-search", "meter-replay")]
        runs += [generate_large_run(Path(scratch, f"5000-{s}"), s) for s in ("grid", "optuna")]
        for run in [*runs, generate_wide_run(Path(scratch, "200-by-100"))]:
            times = []
            for program in programs:
                copy = shutil.copytree(run, Path(tempfile.mkdtemp(dir=scratch)) / run.name)
                first, again = cpu_seconds(program, copy), cpu_seconds(program, copy)
                times.append(f"{again:6.1f} ({first:.1f})")
            print(f"{run.name:18}", *times, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
