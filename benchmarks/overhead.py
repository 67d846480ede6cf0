"""The cost of an empty trial, in papertune and in plain Tune with reused actors.

python -m benchmarks.overhead [TRIALS ...]

The cost is the time from the first trial's start to the last one's, so Ray's start-up is left out.
"""

import contextlib
import io
import logging
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import papertune
from papertune.runner.environment import environment
from papertune.runner.machine import this_machine
from papertune.runner.ray.local import local_ray
from papertune.runner.scratch import scratch_folder


def ours(trials, folder):
    job = papertune.Job(
        name="empty",
        space=papertune.Space({"x": papertune.Integer(range(trials))}),
        objective=lambda trial: {"at": time.time()},
        metrics=[papertune.Metric("at", "min", percent=False)],
        confirm=0,
    )
    with contextlib.redirect_stdout(io.StringIO()):
        return papertune.run(job, papertune.Options(out=folder)).trials()["at"].tolist()


def plain(trials, folder):
    from ray import tune

    logging.getLogger("ray").setLevel(logging.CRITICAL)
    with environment({"RAY_AIR_NEW_OUTPUT": "0"}):
        analysis = tune.run(
            lambda config: {"at": time.time()},
            config={"x": tune.grid_search(range(trials))},
            reuse_actors=True,
            storage_path=str(folder),
            verbose=0,
        )
    return [trial.last_result["at"] for trial in analysis.trials]


def main(sizes):
    for trials in sizes:
        for search in (ours, plain):
            with tempfile.TemporaryDirectory() as folder:
                with (
                    scratch_folder() as scratch,
                    local_ray(this_machine(), scratch, threads=1, dashboard=False),
                ):
                    times = search(trials, Path(folder))
                cost = 1000 * (max(times) - min(times)) / (trials - 1)
                print(f"{search.__name__}, {len(times)} trials: {cost:.1f} ms each", flush=True)
                for command in ("status", "report") if search is ours else ():
                    start, program = time.monotonic(), Path(sys.executable).with_name("papertune")
                    subprocess.run([program, command, folder], check=True, capture_output=True)
                    print(f"  papertune {command}: {time.monotonic() - start:.1f} s", flush=True)


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])) or [500, 5000])
