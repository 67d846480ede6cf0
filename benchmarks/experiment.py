"""An experiment of 4 methods on 5 data sets: its speed, and what killing it changes.

    python -m benchmarks.experiment speed [commands|jobs]
    python -m benchmarks.experiment kills [KILLS]
    python -m benchmarks.experiment plan

The scores are generated, and a trial sleeps for a second. `plan` has 20 methods on 50 data sets.
"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from papertune import open_run
from papertune.runner.machine import cpu_count

PROGRAM = """for epoch in 1 2 3 4; do sleep 0.25
awk -v best="$1" -v method="$2" -v x="$3" -v seed="$4" -v epoch=$epoch 'BEGIN {
    srand(seed + 1000 * method); loss = (x - best) ^ 2 + method / 50 + 1 / epoch + rand() / 20
    print "epoch " epoch ": val_loss=" loss
    if (epoch == 4) print "test_loss=" loss + rand() / 20 }'
done
"""
JOB = """import random, time
from papertune import Job, Metric, Real

def make_job(best):
    def objective(trial):
        time.sleep(1)
        loss = (trial.params["x"] - best) ** 2 + random.random() / 20
        return {"val_loss": loss, "test_loss": loss + random.random() / 20}

    metrics = [Metric(name, "min", percent=False) for name in ("val_loss", "test_loss")]
    return Job(name="toy", space={"x": Real.between(0, 1)}, objective=objective, metrics=metrics)
"""


def write_experiment(methods, datasets, kind="commands", flags="", more=""):
    lines = ['metric = "val_loss:min"', 'test_metric = "test_loss:min"', flags]
    lines += ["trials = 8", "confirm = 3", "dashboard = false"]
    lines += [f"[datasets.d{n}]\nbest = {(n + 1) / (datasets + 1):.3f}" for n in range(datasets)]
    for n in range(methods):
        if kind == "jobs":
            Path(f"m{n}.py").write_text(JOB)
            lines.append(f'[methods.m{n}]\njob = "m{n}.py:make_job"')
        else:
            Path(f"m{n}.sh").write_text(PROGRAM)
            lines.append(f'[methods.m{n}]\ncommand = "sh m{n}.sh {{best}} {n} {{x}} {{seed}}"')
            lines.append('set = { x = "0.0..1.0" }')
    Path("paper.toml").write_text("\n".join([*lines, more]))


def start(*flags):
    command = ["papertune", "experiment", "paper.toml", *flags]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True)


def seconds_of(*flags):
    began = time.time()
    assert start(*flags).wait() == 0
    return time.time() - began


def records_in(folder):
    runs = [open_run(path.parent) for path in Path(folder).glob("*/*/*/manifest.json")]
    return [record for run in runs for record in run._snapshot.records.values()]


def speed(kind="commands"):
    write_experiment(4, 5, kind)
    began, whole = time.time(), seconds_of("--out", "out")
    records, workers = records_in("out"), cpu_count()
    first = min(record.started for record in records)
    last = max(record.started + record.seconds for record in records)
    ideal = sum(record.seconds for record in records) / workers
    print(f"{kind}: {len(records)} trials take {ideal:.1f} s over {workers} workers.")
    print(f"From the first to the last: {last - first:.1f} s, {(last - first) / ideal:.3f} times.")
    print(
        f"Start-up {first - began:.1f} s; shutting down and reports {began + whole - last:.1f} s."
    )


def kills(times="10"):
    """Optuna and early stopping decide each search. A kill comes after so many more trials."""
    more = '[ablations.flat]\nmethod = "m0"\nset = { x = 0 }\n[sensitivity.m1]\nx = [0.2, 0.8]'
    write_experiment(4, 5, flags="epochs = 4", more=more)
    seconds_of("--out", "whole")
    draw, trials = random.Random(0), lines_in("whole")
    for count in sorted(draw.sample(range(1, trials - 3), int(times))):
        process = start("--out", "killed")
        while lines_in("killed") < count:
            assert process.poll() is None
            time.sleep(0.1)
        time.sleep(draw.random())
        os.killpg(process.pid, signal.SIGKILL)
        assert process.wait() == -signal.SIGKILL
    seconds_of("--out", "killed")
    names = sorted(path.name for path in Path("whole/tables").glob("*.csv"))
    differing = [
        n for n in names if len({Path(f, "tables", n).read_text() for f in ("whole", "killed")}) > 1
    ]
    print(f"{trials} records; after {times} kills, {lines_in('killed')}.")
    print(f"Of {', '.join(names)}, these differ: {', '.join(differing) or 'none'}")


def lines_in(folder):
    return sum(path.read_bytes().count(b"\n") for path in Path(folder).glob("*/*/*/trials.jsonl"))


def plan():
    for kind in ("commands", "jobs"):
        write_experiment(20, 50, kind)
        print(f"{kind}: --dry-run takes {seconds_of('--dry-run'):.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        {"speed": speed, "kills": kills, "plan": plan}[sys.argv[1]](*sys.argv[2:])
