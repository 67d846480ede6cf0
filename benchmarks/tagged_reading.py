"""The CPU time and memory of reading CoNLL-2003, and of reading ten times as much.

python -m benchmarks.tagged_reading

It needs `conll2003` in the data folder. Each copy of the corpus gets words of its own, so that the
vocabulary grows tenfold too. Memory is the growth of the process's peak while it reads.
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from data_prep.catalog import data_home
from data_prep.parts import part_files
from data_prep.tagged.reader import read_tagged
from data_prep.text import numbered_lines


def write(path, copies):
    text = "\n".join(file.read_text() for file in part_files(data_home() / "conll2003").values())
    with path.open("w") as file:
        for letter in "abcdefghij"[:copies]:
            file.write(re.sub(r"(?m)^\S+", rf"\g<0>{letter}", text) + "\n")


def peak_megabytes():
    """Linux's own figure: getrusage would give the parent's peak, if that were higher."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


def measure(path):
    next(numbered_lines(Path(__file__)))  # imports are no part of the cost
    start, held = time.process_time(), peak_megabytes()
    tokens = sum(len(sentence.words) for sentence in read_tagged(path).sentences)
    print(tokens, time.process_time() - start, peak_megabytes() - held)


def main():
    costs = []
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder, "corpus.txt"), copies)
            command = [sys.executable, "-m", __spec__.name, path]
            tokens, seconds, megabytes = map(float, subprocess.check_output(command).split())
        print(f"{tokens:,.0f} tokens: {seconds:.2f} s, {megabytes:.0f} MB")
        costs.append((seconds, megabytes))
    time_ratio, memory_ratio = (large / small for small, large in zip(*costs, strict=True))
    print(f"{time_ratio:.1f} times the time, {memory_ratio:.1f} times the memory")


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(Path(sys.argv[1]))
    else:
        main()
