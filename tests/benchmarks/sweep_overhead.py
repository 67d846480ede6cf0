"""What `papertune sweep` adds to a trial, and whether its memory grows with the output.

python -m tests.benchmarks.sweep_overhead

The program does nothing but print. One trial runs at a time, and Ray's start-up is left out.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TRIALS = 200
LINE = "step 1234 of 5678, learning rate 0.001, some more text to fill out the line of a log"


def sweep(folder, flags, command):
    program = Path(sys.executable).with_name("papertune")
    general = ["--metric", "loss:min", "--confirm", "0", "--concurrency", "1", "--no-dashboard"]
    arguments = [program, "sweep", "--out", folder, *general, *flags, "--", *command]
    subprocess.run(arguments, check=True, capture_output=True)
    return [json.loads(line) for line in Path(folder, "trials.jsonl").read_text().splitlines()]


def alone(command, times):
    start = time.monotonic()
    for _ in range(times):
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return (time.monotonic() - start) / times


def main():
    command, values = ["echo", "loss={x}"], ",".join(map(str, range(TRIALS)))
    with tempfile.TemporaryDirectory() as folder:
        starts = [record["started"] for record in sweep(folder, ["--set", f"x={values}"], command)]
    added = (max(starts) - min(starts)) / (TRIALS - 1) - alone(command, TRIALS)
    print(f"{TRIALS} trials: sweep adds {1000 * added:.0f} ms to each")

    command = ["sh", "-c", f"yes '{LINE}' | head -c {{megabytes}}000000; echo; echo loss=1"]
    with tempfile.TemporaryDirectory() as folder:
        records = sweep(folder, ["--set", "megabytes=1,100,2000"], command)
    for record in sorted(records, key=lambda record: record["params"]["megabytes"]):
        size, peak = record["params"]["megabytes"], record["peak_megabytes"]
        print(f"{size} MB printed: {record['seconds']:.1f} s, the worker peaks at {peak} MB")


if __name__ == "__main__":
    main()
