"""What esn-grid's trials save by sharing work, beside a checkout of a release that shares none.

python -m benchmarks.esn_sharing RELEASE [--set NAME=V1,V2 ...]

It runs the coarse grid on corpus-462 in both, one after the other, and compares every score and the
trials' CPU time. Then it runs part of the grid with one ridge and with four. `--set` cuts them all.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parents[1]
COARSE_GRID = "--data corpus-462 --vectors vectors-462 --search grid --confirm 0 --no-dashboard"
PART = {"spectral_radius": "1,4", "input_scaling": "1,10", "leak_rate": "0.03,0.3"}
FOUR_RIDGES = {"ridge": "1e-8,1e-6,1e-4,1e-2"}


def search(checkout, axes):
    """The search trials of that checkout's job, by their parameters."""
    sets = [part for name, values in axes.items() for part in ("--set", f"{name}={values}")]
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "tune_jobs/esn_grid.py", *COARSE_GRID.split(), "--out", folder]
        environment = os.environ | {"PYTHONPATH": str(checkout)}
        subprocess.run(
            [*command, *sets], cwd=checkout, env=environment, check=True, stdout=subprocess.DEVNULL
        )
        records = map(json.loads, Path(folder, "trials.jsonl").read_text().splitlines())
    return {frozenset(r["params"].items()): r for r in records if r["stage"] != "evaluate"}


def cpu_seconds(trials):
    return sum(record["cpu_seconds"] for record in trials.values())


def peak_megabytes(trials):
    return max(record["peak_megabytes"] for record in trials.values())


def compare_with_release(release, cut):
    theirs, ours = search(release, cut), search(HERE, cut)
    assert ours.keys() == theirs.keys()
    different = [key for key in ours if ours[key]["metrics"] != theirs[key]["metrics"]]
    print(
        f"{len(ours)} trials, of which {len(different)} differ from the release's in any score. "
        f"CPU time {cpu_seconds(ours):.1f} s against {cpu_seconds(theirs):.1f} s: "
        f"{cpu_seconds(ours) / cpu_seconds(theirs):.0%} (target: at most 60%). "
        f"A worker's peak memory {peak_megabytes(ours)} MB against {peak_megabytes(theirs)} MB"
    )
    for key in different:
        print(dict(key), ours[key]["metrics"], theirs[key]["metrics"])


def compare_ridges(cut):
    one, four = search(HERE, PART | cut), search(HERE, PART | cut | FOUR_RIDGES)
    assert all(one[key]["metrics"] == four[key]["metrics"] for key in one)
    print(
        f"Four ridges {cpu_seconds(four):.1f} s, one {cpu_seconds(one):.1f} s: "
        f"{cpu_seconds(four) / cpu_seconds(one):.2f} times (target: at most 2.5)"
    )


def main(release, *flags):
    cut = dict(flag.split("=") for flag in flags if flag != "--set")
    compare_with_release(Path(release).resolve(), cut)
    compare_ridges(cut)


if __name__ == "__main__":
    main(*sys.argv[1:])
