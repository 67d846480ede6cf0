"""Whether a trial's cost is linear in its epochs. It reports 30 generated metrics in each.

python -m benchmarks.long_trial

The trial runs on Ray, once as a Python objective and once as a swept awk program. Its bytes are
all that the driver has written by the end of the trial.
"""

import contextlib
import io
import tempfile
from dataclasses import replace
from pathlib import Path

import psutil

import papertune
from papertune.adapters.program.job import SweepOptions, sweep_job
from papertune.runner.machine import this_machine
from papertune.runner.ray.local import local_ray
from papertune.runner.scratch import scratch_folder

NAMES = [f"score{number}" for number in range(30)]


def objective(trial):
    for epoch in range(1, trial.epochs + 1):
        trial.report(epoch, dict.fromkeys(NAMES, 1 / epoch))


def python_job(epochs):
    metrics = [papertune.Metric(name, "min") for name in NAMES]
    return papertune.Job(
        name="long", space={"x": [1]}, objective=objective, metrics=metrics, epochs=epochs
    )


def swept_job(epochs):
    scores = " ".join(f'" {name}=" 1 / e' for name in NAMES)
    program = f'BEGIN {{{{ for (e = 1; e <= {epochs}; e++) print "epoch " e {scores} }}}}'
    options = SweepOptions(metric=[f"{name}:min" for name in NAMES], epochs=epochs)
    return sweep_job(options, ["awk", program])[0]


def measure(make_job, epochs):
    ends = []

    def note_end(trial):
        ends.append((trial.seconds, len(trial.curve), psutil.Process().io_counters().write_chars))

    job = replace(make_job(epochs), on_trial_end=note_end)
    before = psutil.Process().io_counters().write_chars
    with contextlib.redirect_stdout(io.StringIO()):
        out = Path(f"{make_job.__name__}-{epochs}")
        papertune.run(job, papertune.Options(out=out, epochs=epochs, confirm=0))
    [(seconds, points, written)] = ends
    assert points == epochs
    print(
        f"{make_job.__name__}, {epochs:,} epochs: {1000 * seconds / epochs:.1f} ms and "
        f"{(written - before) / epochs / 1000:.1f} kB an epoch",
        flush=True,
    )


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        scratch_folder() as scratch,
        local_ray(this_machine(), scratch, threads=1, dashboard=False),
    ):
        for make_job in (python_job, swept_job):
            for epochs in (2000, 20_000):
                measure(make_job, epochs)


if __name__ == "__main__":
    main()
