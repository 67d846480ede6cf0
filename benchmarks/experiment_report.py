"""The CPU time of an experiment's status and report, and the size of what the report writes.

python -m benchmarks.experiment_report OUT [METHODS DATASETS]

It generates 20 methods on 50 data sets in OUT, unless they are there. A search has 5 or 7 trials.
Only the first data set is run: the others get copies of its cells, with the methods shuffled.
"""

import io
import random
import shutil
import sys
import time
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

from papertune.experiment.design import is_experiment, read_design
from papertune.experiment.report import open_experiment
from tests.papertune.paper import Paper, awkward_paper


def generate(out, methods, datasets):
    design = read_design(awkward_paper(out, methods, 1))
    first = design.cells
    paper = Paper(out, list(first), design.published, design.notes)
    for number in range(1, datasets):
        others = list(design.methods[1:])  # the first keeps its ablations
        names = dict(zip(others, random.Random(number).sample(others, len(others)), strict=True))
        for cell in first:
            name, method = (names.get(each, each) for each in (cell.name, cell.method))
            copy = replace(cell, name=name, method=method, dataset=f"data-{number}")
            shutil.copytree(out / cell.path, out / copy.path)
            paper.cells.append(copy)
    paper.save()


def main(out, methods=20, datasets=50):
    with redirect_stdout(io.StringIO()):
        if not is_experiment(out):
            generate(out, methods, datasets)
    for page in out.glob("*/*/*/report.html"):
        page.unlink()
    steps = {
        "status": lambda: open_experiment(out).print_results(),
        "the first report": lambda: open_experiment(out).write_report(),
        "a later report": lambda: open_experiment(out).write_report(),
    }
    for name, step in steps.items():
        started = time.process_time()
        with redirect_stdout(io.StringIO()):
            step()
        print(f"{name}: {time.process_time() - started:.1f} s of CPU")
    pages = [page.stat().st_size for page in out.glob("*/*/*/report.html")]
    own = (out / "report.html").stat().st_size
    print(
        f"The page has {own / 1e6:.1f} MB, and those of {len(pages)} cells {sum(pages) / 1e6:.0f}"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
