"""What `papertune sweep` adds to a trial, and whether its memory grows with the output.

python -m benchmarks.sweep_overhead

The program reads a file, saves another and prints. It is swept in an empty folder, in a project,
and in that project beside 100,000 generated files that come to 10 GB (they are sparse): once in
data/, and once in a folder of another name, which is watched for writes. One trial runs at a time.
The one-time set-up is the time until the first trial, so it includes Ray's start-up.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TRIALS = 200
LINE = "step 1234 of 5678, learning rate 0.001, some more text to fill out the line of a log"


def sweep(start, flags, command):
    """The records, and the seconds until the first trial."""
    program = Path(sys.executable).with_name("papertune")
    general = ["--metric", "loss:min", "--confirm", "0", "--concurrency", "1", "--no-dashboard"]
    with tempfile.TemporaryDirectory() as out:
        arguments = [program, "sweep", "--out", out, *general, *flags, "--", *command]
        began = time.time()
        subprocess.run(arguments, check=True, capture_output=True, cwd=start)
        records = list(map(json.loads, Path(out, "trials.jsonl").read_text().splitlines()))
    assert {record["status"] for record in records} == {"completed"}
    return records, min(record["started"] for record in records) - began


def alone(start, command):
    began = time.monotonic()
    for _ in range(TRIALS):
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=start)
    return (time.monotonic() - began) / TRIALS


def fill(folder, folders, files, size):
    for number in range(folders):
        (folder / str(number)).mkdir(parents=True)
        for name in range(files):
            with (folder / str(number) / str(name)).open("wb") as file:
                file.truncate(size)


def measure(label, start, read):
    command = ["sh", "-c", f"cat {read} > model.bin; echo loss={{x}}"]
    values = ",".join(map(str, range(TRIALS)))
    records, set_up = sweep(start, ["--set", f"x={values}"], command)
    starts = [record["started"] for record in records]
    added = (max(starts) - min(starts)) / (TRIALS - 1) - alone(start, command)
    print(f"{label}: sweep adds {1000 * added:.0f} ms to a trial, after {set_up:.1f} s", flush=True)


def main():
    with tempfile.TemporaryDirectory() as folder:
        (start := Path(folder, "project")).mkdir()
        measure("an empty folder", start, "/dev/null")
        fill(start / "src", folders=100, files=30, size=10_000)
        measure("a project of 3,000 files", start, "src/0/0")
        fill(start / "data", folders=100, files=1000, size=100_000)
        measure("with 100,000 files and 10 GB in data/", start, "data/99/0")
        (start / "data").rename(start / "images")
        measure("with those in images/", start, "images/99/0")

    command = ["sh", "-c", f"yes '{LINE}' | head -c {{megabytes}}000000; echo; echo loss=1"]
    with tempfile.TemporaryDirectory() as folder:
        records, _ = sweep(folder, ["--set", "megabytes=1,100,2000"], command)
    for record in sorted(records, key=lambda record: record["params"]["megabytes"]):
        size, peak = record["params"]["megabytes"], record["peak_megabytes"]
        print(f"{size} MB printed: {record['seconds']:.1f} s, the worker peaks at {peak} MB")


if __name__ == "__main__":
    main()
