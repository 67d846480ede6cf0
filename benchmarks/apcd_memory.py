"""The CPU time and memory that `meter_grid --dry-run` takes on 1.8 million generated verses.

The file has APCD's form, and random words for verses.

python -m benchmarks.apcd_memory
"""

import csv
import io
import random
import resource
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from data_prep.verses.arabic import LETTERS, MARKS, METERS

VERSES = 1_800_000
HEADER = "العصر,الشاعر,الديوان,القافية,البحر,الشطر الايسر,الشطر الايمن,البيت"


def write(path):
    draw = random.Random(0)
    steps = [letter + mark for letter in LETTERS for mark in ["", *MARKS, "\u0651\u064e", "\u064c"]]
    words = ["".join(draw.choices(steps, k=draw.randint(2, 7))) for _ in range(100_000)]
    labels = [f"ال{names[0]}" for names in METERS.values()] * 6 + ["&nbsp;", "موشح", "عامي"]
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        io.TextIOWrapper(archive.open("apcd.csv", "w"), "utf-8", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(HEADER.split(","))
        for _ in range(VERSES):
            right, left = (" ".join(draw.choices(words, k=5)) for _ in range(2))
            poet = words[draw.randrange(3000)]
            writer.writerow(
                [words[0], poet, poet, "د", draw.choice(labels), left, right, f"{right} {left}"]
            )


def main():
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder, "apcd.zip"))
        job = [sys.executable, "-m", "tune_jobs.meter_grid", "--data", path, "--dry-run"]
        subprocess.run(job, check=True)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds, peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9
    print(f"{VERSES:,} generated verses: {seconds:.0f} s of CPU, peak {peak:.2f} GB")


if __name__ == "__main__":
    main()
