"""The share of the time that workers compute, in an scl grid of 200 configurations.

python -m benchmarks.utilisation
"""

import tempfile
from pathlib import Path

import papertune
from papertune.runner.machine import cpu_count
from papertune.store.records import read_records
from tune_jobs.esn_grid import Options, make_job

AXES = [
    "mode=scl",
    "spectral_radius=0.5,1,2,3,4",
    "input_scaling=0.3,1,3,6,10",
    "leak_rate=0.01,0.02,0.03,0.05,0.1,0.2,0.3,1",
]


def main():
    with tempfile.TemporaryDirectory() as folder:
        flags = {"data": "corpus-462", "vectors": "vectors-462", "search": "grid", "confirm": 0}
        options = Options(out=Path(folder), set=AXES, **flags)
        papertune.run(make_job(options), options)
        records = read_records(Path(folder, "trials.jsonl")).values()
    span = max(r.started + r.seconds for r in records) - min(r.started for r in records)
    wall, cpu = (sum(getattr(r, name) for r in records) for name in ("seconds", "cpu_seconds"))
    print(
        f"{len(records)} trials in {span:.1f} s from the first one's start, on {cpu_count()} CPUs: "
        f"in an objective {wall / span / cpu_count():.0%} of the time, "
        f"on a CPU {cpu / span / cpu_count():.0%}"
    )


if __name__ == "__main__":
    main()
