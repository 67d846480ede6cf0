"""Sets every table, figure and appendix of some runs in a two-column paper, with pdflatex.

python -m benchmarks.report_paper OUT [RUN ...]

Each RUN, or experiment, must have its report. By default they are copies of three studies' recorded
runs, and two experiments with generated scores and awkward names: 4 methods on 3 data sets, and 8
on 12. It fails on an overfull box, a float that is too large, a missing character, or a label that
is defined twice. Look at OUT/paper.pdf.
"""

import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

from papertune import open_run
from papertune.experiment.report import open_experiment
from tests.papertune.paper import awkward_paper

RECORDS = Path(__file__).parents[1] / "docs/results/records"
STUDIES = ("esn-search", "wnut-search", "meter-replay")
# The narrowest columns in common use, which are ACL's.
PREAMBLE = r"""\documentclass[11pt,twocolumn,a4paper]{article}
\usepackage{booktabs,graphicx}
\setlength{\textwidth}{16cm}\setlength{\columnsep}{0.6cm}\setlength{\textheight}{24.7cm}
\setlength{\oddsidemargin}{0cm}\setlength{\topmargin}{-1.3cm}
\extrafloats{200}
\begin{document}"""


def complaints_about(runs, out):
    lines = [PREAMBLE]
    for run in map(Path.resolve, runs):
        files = [run / "appendix.tex", *sorted(run.glob("*/*.tex"), reverse=True)]
        lines += [rf"\graphicspath{{{{{run}/}}}}", *(rf"\input{{{path}}}" for path in files)]
        lines.append(r"\clearpage")
    (out / "paper.tex").write_text("\n".join([*lines, r"\end{document}"]))
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    subprocess.run(command, cwd=out, capture_output=True, check=False)
    log = (out / "paper.log").read_text(errors="replace")
    labels = Counter(re.findall(r"\\newlabel\{(.*?)\}", (out / "paper.aux").read_text("latin-1")))
    clashes = [f"{label} is defined {count} times" for label, count in labels.items() if count > 1]
    pattern = r"^(?:!|Overfull|Missing character|.*Float too large).*"
    return [*re.findall(pattern, log, re.MULTILINE), *clashes]


def main(out, *runs):
    out.mkdir(parents=True, exist_ok=True)
    if not runs:
        runs = [shutil.copytree(RECORDS / name, out / name, dirs_exist_ok=True) for name in STUDIES]
        for run in runs:
            open_run(run).write_report()
        for methods, datasets in ((4, 3), (8, 12)):
            runs.append(awkward_paper(out / f"experiment-{methods}", methods, datasets))
            open_experiment(runs[-1]).write_report()
    complaints = complaints_about(runs, out)
    print("\n".join(complaints) or f"No overfull box and no clashing label in {out / 'paper.pdf'}")
    return 1 if complaints else 0


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
